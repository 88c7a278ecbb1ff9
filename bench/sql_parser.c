/* sql_parser.c: times smew's parser beside PostgreSQL's raw parser, on a file with one statement a line.
 * Prints a line for each: nanoseconds in libpg_query, in smew as MySQL and as PostgreSQL, smew's calls to
 * the allocator once warm, and the statement. A time is the best of several short rounds, taken in turn. */
#include <pg_query.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "smew_sql.h"

/* libpg_query exports these, but Debian's package lacks the headers that its own declarations need. */
typedef struct {
    void *tree;
    char *stderr_buffer;
    PgQueryError *error;
} raw_parse_result;
raw_parse_result pg_query_raw_parse(const char *input);
void *pg_query_enter_memory_context(void);
void MemoryContextReset(void *context);

/* These take the place of glibc's for the whole process, to count the calls. */
static unsigned long allocations;
#define INTERPOSED __attribute__((visibility("default")))
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
INTERPOSED void *malloc(size_t size) { return allocations++, __libc_malloc(size); }
INTERPOSED void *calloc(size_t nmemb, size_t size) { return allocations++, __libc_calloc(nmemb, size); }
INTERPOSED void *realloc(void *ptr, size_t size) { return allocations++, __libc_realloc(ptr, size); }

/* A round is far shorter than a time slice, or a busy machine would count against the slower parser. */
enum { ROUNDS = 300, PARSES_A_ROUND = 100, CONTENDERS = 3 };

typedef struct {
    bool (*parse)(void *state, const char *sql, size_t length);
    void *state;
} contender;

/* Only the raw parser, with no JSON, and with its memory context reset and not made anew. */
static bool parse_with_libpg_query(void *context, const char *sql, size_t length) {
    (void)length;
    raw_parse_result result = pg_query_raw_parse(sql);
    free(result.stderr_buffer);
    MemoryContextReset(context);
    return !result.error;
}

static bool parse_with_smew(void *parser, const char *sql, size_t length) {
    return smew_sql_parse(parser, sql, length)->status == SMEW_SQL_OK;
}

static double now_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void measure(const contender *contenders, const char *sql) {
    size_t length = strlen(sql);
    double best[CONTENDERS] = {0};
    unsigned long smew_allocations = 0;
    for (int i = 0; i < CONTENDERS; i++) {
        if (contenders[i].parse(contenders[i].state, sql, length)) continue;
        fprintf(stderr, "a parser did not read this in full: %s\n", sql);
        exit(EXIT_FAILURE);
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < CONTENDERS; i++) {
            unsigned long before = allocations;
            double start = now_nanoseconds();
            for (int n = 0; n < PARSES_A_ROUND; n++) contenders[i].parse(contenders[i].state, sql, length);
            double each = (now_nanoseconds() - start) / PARSES_A_ROUND;
            if (round == 0 || each < best[i]) best[i] = each;
            if (contenders[i].parse == parse_with_smew) smew_allocations += allocations - before;
        }
    }
    printf("%.1f %.1f %.1f %lu %s\n", best[0], best[1], best[2], smew_allocations, sql);
}

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file) return fputs("Usage: bench_sql_parser FILE\n", stderr), EXIT_FAILURE;
    unsigned long before = allocations;
    contender contenders[CONTENDERS] = {{0},
                                        {parse_with_smew, smew_sql_parser_new(SMEW_SQL_MYSQL)},
                                        {parse_with_smew, smew_sql_parser_new(SMEW_SQL_POSTGRESQL)}};
    if (allocations == before)
        return fputs("the library's allocations are not being counted\n", stderr), EXIT_FAILURE;
    contenders[0] = (contender){parse_with_libpg_query, pg_query_enter_memory_context()};
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) {
        line[strcspn(line, "\r\n")] = '\0';
        if (*line) measure(contenders, line);
    }
    free(line);
    return fclose(file);
}
