#include "store/voucher_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "store/sidecar.h"

#define SUFFIX ".projections"

enum { STATE, CATALOG, SCHEMA, TABLE, PROJECTION, STORAGE, GROUPS, MEASURES, FIELDS };
enum { HEADER_BYTES = 3 * 4096 }; /* DuckDB's, which count its checkpoints and so do not rest on a clock */

/* Another program's commit is in the log until a checkpoint, which changes the header. */
static bool put_state(voucher_file *file, buf *out) {
    char header[HEADER_BYTES];
    struct stat info;
    buf_printf(out, "%s.wal", file->database);
    if (out->failed || (stat(buf_cstr(out), &info) == 0 && info.st_size)) return false;
    if (!file->is_open) file->is_open = (file->fd = open(file->database, O_RDONLY | O_CLOEXEC)) >= 0;
    if (!file->is_open || fstat(file->fd, &info) ||
        pread(file->fd, header, sizeof header, 0) != sizeof header)
        return false;
    out->len = 0;
    buf_printf(out, "%ju %jd %jd.%ld %jd.%ld %" PRIx64, (uintmax_t)info.st_ino, (intmax_t)info.st_size,
               (intmax_t)info.st_mtim.tv_sec, info.st_mtim.tv_nsec, (intmax_t)info.st_ctim.tv_sec,
               info.st_ctim.tv_nsec, (uint64_t)XXH3_64bits(header, sizeof header));
    return !out->failed;
}

void voucher_file_read(voucher_file *file, watch *w, duckdb_connection con) {
    int fd = sidecar_open(file->database, SUFFIX, SIDECAR_READ);
    if (fd < 0) return;
    buf content = {0}, state = {0};
    if (put_state(file, &state)) sidecar_read(fd, &content);
    close(fd);
    str f[FIELDS];
    for (str rest = buf_str(&content); sidecar_take(&rest, f, FIELDS);) {
        watch_voucher v = {
            {f[CATALOG], f[SCHEMA], f[TABLE]}, f[PROJECTION], f[STORAGE], f[GROUPS], f[MEASURES]};
        if (str_equal(f[STATE], buf_str(&state))) watch_offer(w, con, &v, watch_now(w));
    }
    watch_confirm(w, con);
    buf_free(&content);
    buf_free(&state);
}

/* Empties the log, which closing would do only after the lock had gone, and gives the name of the file's
 * catalog. Vouchers for attached files are not kept. */
static str finish_file(const voucher_file *file, duckdb_database database, arena *a) {
    duckdb_connection con;
    sqlbuf sql = {0};
    db_rows found = {0};
    smew_error ignored;
    struct stat ours, named;
    if (duckdb_connect(database, &con)) return (str){0};
    sqlbuf_raw(&sql, "SELECT database_name, coalesce(path, '') FROM duckdb_databases() "
                     "WHERE database_name = current_database()");
    bool is_ours = !db_query(con, &sql, a, &found, &ignored) && found.rows == 1 &&
                   stat(file->database, &ours) == 0 && stat(found.cells[1].ptr, &named) == 0 &&
                   file_is_same(&ours, &named);
    is_ours = is_ours && !db_run_text(con, "CHECKPOINT", &ignored);
    duckdb_disconnect(&con);
    return is_ours ? found.cells[0] : (str){0};
}

void voucher_file_write(voucher_file *file, watch *w, duckdb_database database) {
    if (!file->database) return;
    arena scratch = {0};
    buf state = {0}, records = {0};
    watch_ticket *standing;
    size_t count = watch_find(w, WATCH_EVERY_TABLE, watch_now(w), &scratch, &standing);
    str catalog = count ? finish_file(file, database, &scratch) : (str){0};
    if (!catalog.ptr || !put_state(file, &state)) count = 0;
    for (size_t i = 0; i < count; i++) {
        const watch_voucher *v = &standing[i].voucher;
        str fields[FIELDS] = {buf_str(&state), catalog,    v->table.schema, v->table.name,
                              v->projection,   v->storage, v->groups,       v->measures};
        if (str_equal(v->table.catalog, catalog)) sidecar_put(&records, fields, FIELDS);
    }
    int fd = records.len ? sidecar_open(file->database, SUFFIX, SIDECAR_CREATE) : -1;
    if (fd >= 0) {
        sidecar_replace(fd, &records);
        close(fd);
    } else {
        sidecar_remove(file->database, SUFFIX);
    }
    buf_free(&records);
    buf_free(&state);
    arena_free(&scratch);
}

void voucher_file_close(voucher_file *file) {
    if (file->is_open) close(file->fd);
}
