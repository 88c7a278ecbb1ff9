/* link_mysql.c: a link on MariaDB Connector/C, whose calls block but do all their waiting in link_wait. */
#include <errmsg.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "shard/driver.h"

enum { BINARY_CHARSET = 63 };

typedef struct {
    MYSQL *connection;
    MYSQL_RES *rows;
} mysql_link;

/* The library gives its wait function no context, so each call into it first says whose it is. */
static _Thread_local shard_link *caller;

static MYSQL *enter(shard_link *link) {
    caller = link;
    return ((mysql_link *)link->handle)->connection;
}

static int wait_for_socket(my_socket fd, my_bool is_read, int timeout) {
    (void)timeout;
    shard_link *link = caller;
    bool is_ready = link_wait(link, fd, is_read ? POLLIN : POLLOUT);
    caller = link; /* the wait may have used another link */
    return is_ready;
}

static smew_status report(shard_link *link, unsigned number, const char *state, const char *message,
                          smew_error *err) {
    bool is_librarys = (number >= CR_MIN_ERROR && number <= CR_MAX_ERROR) ||
                       (number >= CER_MIN_ERROR && number <= CER_MAX_ERROR);
    if (is_librarys || !link->is_connected || number == ER_CONNECTION_KILLED || !strncmp(state, "08", 2))
        return link_lost(link, message, err);
    return link_refused(link, state, number, message, err);
}

static smew_status fail(shard_link *link, smew_error *err) {
    MYSQL *m = enter(link);
    return report(link, mysql_errno(m), mysql_sqlstate(m), mysql_error(m), err);
}

static void start_library(void) { mysql_library_init(0, NULL, NULL); }

static void set_options(MYSQL *m, const shard_address *a) {
    unsigned protocol = MYSQL_PROTOCOL_TCP, no_files = 0;
    my_bool yes = true;
    mysql_optionsv(m, MYSQL_OPT_PROTOCOL, &protocol);
    mysql_optionsv(m, MYSQL_OPT_LOCAL_INFILE, &no_files);
    mysql_optionsv(m, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_optionsv(m, MYSQL_OPT_CONNECT_TIMEOUT, &a->connect_timeout);
    mysql_optionsv(m, MYSQL_OPT_READ_TIMEOUT, &a->read_timeout);
    mysql_optionsv(m, MYSQL_OPT_WRITE_TIMEOUT, &a->write_timeout);
    mysql_optionsv(m, MARIADB_OPT_IO_WAIT, wait_for_socket);
    if (a->tls == SHARD_TLS_OFF) return;
    mysql_ssl_set(m, a->ssl_key, a->ssl_cert, a->ssl_ca, NULL, NULL);
    /* The library cannot check the authority without the name. */
    my_bool verifies = a->tls >= SHARD_TLS_VERIFY_CA;
    mysql_optionsv(m, MYSQL_OPT_SSL_ENFORCE, &yes);
    mysql_optionsv(m, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
}

static smew_status connect_link(shard_link *link, smew_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    const shard_address *a = &link->backend->address;
    mysql_link *own = link->handle = calloc(1, sizeof *own);
    if (!own || !(own->connection = mysql_init(NULL))) return err_no_memory(err);
    MYSQL *m = enter(link);
    set_options(m, a);
    if (!mysql_real_connect(m, a->host, a->user, a->password, a->database, a->port, NULL,
                            link->counts_found_rows ? CLIENT_FOUND_ROWS : 0))
        return fail(link, err);
    if (a->tls >= SHARD_TLS_REQUIRED && !mysql_get_ssl_cipher(m))
        return link_lost(link, "it does not offer TLS", err);
    return SMEW_OK;
}

static int socket_of(const shard_link *link) {
    return mysql_get_socket(((const mysql_link *)link->handle)->connection);
}

static void close_link(shard_link *link) {
    mysql_link *own = link->handle;
    /* Otherwise the library would read every row that is left. */
    if (own->connection && (link->is_busy || link->is_spoiled) && socket_of(link) >= 0)
        shutdown(socket_of(link), SHUT_RDWR);
    link_watch(link, NULL, 1);
    enter(link);
    mysql_free_result(own->rows);
    mysql_close(own->connection);
    free(own);
}

static bool is_in_transaction(const shard_link *link) {
    unsigned status = 0;
    mariadb_get_infov(((const mysql_link *)link->handle)->connection, MARIADB_CONNECTION_SERVER_STATUS,
                      &status);
    return status & SERVER_STATUS_IN_TRANS;
}

static void put_interrupt(const shard_link *link, sqlbuf *sql) {
    sqlbuf_format(sql, "KILL QUERY $d",
                  (int64_t)mysql_thread_id(((const mysql_link *)link->handle)->connection));
}

static smew_status send_text(shard_link *link, str sql, smew_error *err) {
    return mysql_send_query(enter(link), sql.ptr, sql.len) ? fail(link, err) : SMEW_OK;
}

static bool has_attribute(const MYSQL_FIELD *field, enum mariadb_field_attr_t kind, const char *value) {
    MARIADB_CONST_STRING found;
    return !mariadb_field_attr(&found, field, kind) &&
           str_equal((str){found.str, found.length}, str_of(value));
}

static const char *own_type_of(const MYSQL_FIELD *field) {
    static const char *const names[] = {"uuid", "inet4", "inet6"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (has_attribute(field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME, names[i])) return names[i];
    return NULL;
}

static smew_status read_fields(shard_link *link, MYSQL_RES *result, smew_error *err) {
    size_t count = mysql_num_fields(result);
    const MYSQL_FIELD *given = mysql_fetch_fields(result);
    shard_field *fields = link_make_fields(link, count);
    arena *a = &link->memory;
    for (size_t i = 0; fields && i < count; i++) {
        const MYSQL_FIELD *f = &given[i];
        fields[i] = (shard_field){.name = arena_copy(a, (str){f->name, f->name_length}),
                                  .type = f->type,
                                  .modifier = f->length > INT32_MAX ? INT32_MAX : (int32_t)f->length,
                                  .decimals = (uint8_t)f->decimals,
                                  .is_unsigned = f->flags & UNSIGNED_FLAG,
                                  .is_binary = f->charsetnr == BINARY_CHARSET,
                                  .is_zero_filled = f->flags & ZEROFILL_FLAG && IS_NUM(f->type),
                                  .is_json = has_attribute(f, MARIADB_FIELD_ATTR_FORMAT_NAME, "json"),
                                  .own_type = own_type_of(f),
                                  .table = arena_copy(a, (str){f->table, f->table_length}),
                                  .origin = arena_copy(a, (str){f->org_name, f->org_name_length})};
    }
    return a->failed ? link_lost(link, "out of memory", err) : SMEW_OK;
}

static void read_counts(shard_link *link) {
    MYSQL *m = enter(link);
    link->reply.rows = mysql_affected_rows(m);
    link->reply.insert_id = mysql_insert_id(m);
    /* "Rows matched: 3  Changed: 2  Warnings: 0" */
    const char *info = mysql_info(m), *changed = info ? strstr(info, "Changed: ") : NULL;
    if (changed) {
        link->reply.rows = strtoull(strchr(info, ':') + 1, NULL, 10);
        link->reply.unchanged_rows = link->reply.rows - strtoull(changed + strlen("Changed: "), NULL, 10);
    }
    link->is_busy = false;
}

static smew_status receive(shard_link *link, smew_error *err) {
    mysql_link *own = link->handle;
    MYSQL *m = enter(link);
    if (mysql_read_query_result(m)) return fail(link, err);
    if (!mysql_field_count(m)) {
        read_counts(link);
        return SMEW_OK;
    }
    own->rows = mysql_use_result(m);
    return own->rows ? read_fields(link, own->rows, err) : fail(link, err);
}

static smew_status next_row(shard_link *link, const str **cells, smew_error *err) {
    mysql_link *own = link->handle;
    MYSQL *m = enter(link);
    MYSQL_ROW row = mysql_fetch_row(own->rows);
    if (!row) {
        smew_status rc = mysql_errno(m) ? fail(link, err) : SMEW_OK;
        mysql_free_result(own->rows);
        own->rows = NULL;
        link->is_busy = false;
        return rc;
    }
    const unsigned long *lengths = mysql_fetch_lengths(own->rows);
    for (size_t i = 0; i < link->reply.field_count; i++) link->cells[i] = (str){row[i], lengths[i]};
    link->reply.rows++;
    *cells = link->cells;
    return SMEW_OK;
}

static smew_status describe(shard_link *link, str sql, const uint32_t *types, size_t count, smew_error *err) {
    (void)types, (void)count;
    MYSQL_STMT *statement = mysql_stmt_init(enter(link));
    if (!statement) return link_lost(link, "out of memory", err);
    smew_status rc = SMEW_OK;
    if (mysql_stmt_prepare(statement, sql.ptr, sql.len))
        rc = report(link, mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement),
                    mysql_stmt_error(statement), err);
    MYSQL_RES *result = rc ? NULL : mysql_stmt_result_metadata(statement);
    if (result) rc = read_fields(link, result, err);
    mysql_free_result(result);
    mysql_stmt_close(statement);
    link->is_busy = false;
    return rc;
}

static void put_zone(sqlbuf *sql, const char *zone) {
    sqlbuf_raw(sql, "time_zone = ");
    shard_put_string(sql, SMEW_SQL_MYSQL, str_of(zone ? zone : "+00:00"));
}

/* The mode is fixed so that the backend reads text as smew's parser did, and changes no key as it stores it.
 */
static smew_status reset(shard_link *link, const shard_user *user, bool is_fresh, smew_error *err) {
    if (!is_fresh && mysql_reset_connection(enter(link))) return fail(link, err);
    int64_t lock_timeout = link->backend->address.lock_timeout;
    sqlbuf sql = {0};
    sqlbuf_format(&sql,
                  "SET NAMES utf8mb4, autocommit = 1, completion_type = 0, net_write_timeout = 3600,"
                  " group_concat_max_len = 1073741824, foreign_key_checks = $d,"
                  " sql_mode = 'STRICT_ALL_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION',"
                  " innodb_lock_wait_timeout = $d, lock_wait_timeout = $d, ",
                  (int64_t)!user->skips_foreign_keys, lock_timeout, lock_timeout);
    put_zone(&sql, user->zone);
    smew_status rc = link_run_built(link, &sql, err);
    if (!rc && user->is_read_only) rc = link_run(link, STR("SET SESSION TRANSACTION READ ONLY"), err);
    if (rc || !user->isolation) return rc;
    sqlbuf_format(&sql, "SET SESSION TRANSACTION ISOLATION LEVEL $q", str_of(user->isolation));
    return link_run_built(link, &sql, err);
}

const link_driver mysql_driver = {.connect = connect_link,
                                  .close = close_link,
                                  .socket = socket_of,
                                  .reset = reset,
                                  .is_in_transaction = is_in_transaction,
                                  .send = send_text,
                                  .receive = receive,
                                  .next = next_row,
                                  .describe = describe,
                                  .put_zone = put_zone,
                                  .put_interrupt = put_interrupt};
