/* point_query.c: times one prepared point query through DuckDB's C API and through servers. They take turns,
 * so that a noisy moment hits them all. It prints the median microseconds of each, one to a line.
 *
 *   bench_point_query ROWS TARGET...     a target is a DuckDB file, postgresql://... or
 * mysql://USER:PASSWORD@HOST:PORT/DB
 */
#include <duckdb.h>
#include <libpq-fe.h>
#include <mysql.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define QUERY "SELECT id, name, amount FROM points WHERE id = "

enum { TURNS = 20, QUERIES_IN_TURN = 100, SAMPLES = TURNS * QUERIES_IN_TURN, MOST_TARGETS = 8 };

typedef struct target {
    int64_t (*find)(struct target *t, int64_t id); /* gives the id in the row that it found */
    duckdb_prepared_statement duckdb;
    PGconn *postgres;
    MYSQL_STMT *mysql;
    int64_t micros[SAMPLES];
} target;

static void require(bool holds, const char *cause) {
    if (holds) return;
    fprintf(stderr, "bench_point_query: %s\n", cause ? cause : "a call failed");
    exit(1);
}

static int64_t find_in_duckdb(target *t, int64_t id) {
    duckdb_result result;
    duckdb_bind_int64(t->duckdb, 1, id);
    require(!duckdb_execute_prepared(t->duckdb, &result), "the query failed in DuckDB");
    duckdb_data_chunk chunk = duckdb_fetch_chunk(result);
    int64_t found = chunk ? *(int64_t *)duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0)) : -1;
    duckdb_destroy_data_chunk(&chunk);
    duckdb_destroy_result(&result);
    return found;
}

static int64_t find_in_postgres(target *t, int64_t id) {
    char text[24];
    snprintf(text, sizeof text, "%lld", (long long)id);
    PGresult *result = PQexecPrepared(t->postgres, "point", 1, (const char *[]){text}, NULL, NULL, 0);
    require(PQntuples(result) == 1, PQerrorMessage(t->postgres));
    int64_t found = strtoll(PQgetvalue(result, 0, 0), NULL, 10);
    PQclear(result);
    return found;
}

static int64_t find_in_mysql(target *t, int64_t id) {
    int64_t found = -1;
    char name[64];
    double amount;
    MYSQL_BIND parameter = {.buffer_type = MYSQL_TYPE_LONGLONG, .buffer = &id};
    MYSQL_BIND columns[] = {{.buffer_type = MYSQL_TYPE_LONGLONG, .buffer = &found},
                            {.buffer_type = MYSQL_TYPE_STRING, .buffer = name, .buffer_length = sizeof name},
                            {.buffer_type = MYSQL_TYPE_DOUBLE, .buffer = &amount}};
    bool has_failed = mysql_stmt_bind_param(t->mysql, &parameter) || mysql_stmt_execute(t->mysql) ||
                      mysql_stmt_bind_result(t->mysql, columns) || mysql_stmt_fetch(t->mysql) ||
                      mysql_stmt_fetch(t->mysql) != MYSQL_NO_DATA;
    require(!has_failed, mysql_stmt_error(t->mysql));
    return found;
}

static void open_mysql(target *t, char *rest) {
    const char *user = strsep(&rest, ":"), *password = strsep(&rest, "@"), *host = strsep(&rest, ":");
    const char *port = strsep(&rest, "/");
    require(rest, "a MySQL URL needs all of its parts");
    MYSQL *link = mysql_init(NULL);
    bool is_open =
        mysql_real_connect(link, host, user, password, rest, (unsigned)strtoul(port, NULL, 10), NULL, 0);
    require(is_open, mysql_error(link));
    t->mysql = mysql_stmt_init(link);
    bool has_failed = mysql_stmt_prepare(t->mysql, QUERY "?", strlen(QUERY "?"));
    require(!has_failed, mysql_stmt_error(t->mysql));
    t->find = find_in_mysql;
}

static void open_target(target *t, char *name) {
    if (!strncmp(name, "mysql://", strlen("mysql://"))) return open_mysql(t, name + strlen("mysql://"));
    if (strstr(name, "://")) {
        t->postgres = PQconnectdb(name);
        PGresult *prepared = PQprepare(t->postgres, "point", QUERY "$1", 0, NULL);
        require(PQresultStatus(prepared) == PGRES_COMMAND_OK, PQerrorMessage(t->postgres));
        PQclear(prepared);
        t->find = find_in_postgres;
        return;
    }
    duckdb_database database;
    duckdb_connection connection;
    require(!duckdb_open(name, &database) && !duckdb_connect(database, &connection) &&
                !duckdb_prepare(connection, QUERY "$1", &t->duckdb),
            "could not prepare the query in DuckDB");
    t->find = find_in_duckdb;
}

static int compare(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

int main(int argc, char **argv) {
    static target targets[MOST_TARGETS];
    int count = argc - 2;
    require(count > 0 && count <= MOST_TARGETS, "give a count of rows, and the targets");
    int64_t rows = strtoll(argv[1], NULL, 10);
    for (int i = 0; i < count; i++) open_target(&targets[i], argv[i + 2]);
    for (int first = 0; first < SAMPLES; first += QUERIES_IN_TURN) {
        for (target *t = targets; t < targets + count; t++) {
            for (int i = first; i < first + QUERIES_IN_TURN; i++) {
                int64_t id = i * INT64_C(611953) % rows, started = clock_micros();
                require(t->find(t, id) == id, "the query found another row");
                t->micros[i] = clock_micros() - started;
            }
        }
    }
    for (target *t = targets; t < targets + count; t++) {
        qsort(t->micros, SAMPLES, sizeof *t->micros, compare);
        printf("%lld\n", (long long)t->micros[SAMPLES / 2]);
    }
    return 0;
}
