/* sweep.c: the one place that deletes files from a lake. See ledger.h. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/lake/home.h"
#include "store/lake/ledger.h"

typedef struct {
    store *store;
    duckdb_connection con;
    unsigned most_milliseconds;
    const atomic_bool *cancelled;
    lake_sweepings *out;
    buf *unknown;

    /* Of the lake in hand. */
    str catalog, root;
    arena memory;
} sweeper;

static const char *full_path(sweeper *w, str path) {
    size_t size = w->root.len + path.len + 2;
    char *text = arena_raw(&w->memory, size, 1);
    if (text) snprintf(text, size, "%s/%.*s", w->root.ptr, STR_ARG(path));
    return text ? text : "";
}

static void push_copy(sweeper *w, buf *list, str text) {
    str copy = arena_copy(&w->memory, text);
    if (copy.ptr) buf_write(list, &copy, sizeof copy);
    w->memory.failed |= list->failed;
}

static smew_status list_ledgers(sweeper *w, buf *names, smew_error *err) {
    DIR *folder = opendir(w->root.ptr);
    if (!folder) return errno == ENOENT ? SMEW_OK : err_errno(err, "could not read \"%s\"", w->root.ptr);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (str_starts_with(str_of(entry->d_name), STR(LEDGER_PREFIX)))
            push_copy(w, names, str_of(entry->d_name));
    closedir(folder);
    return w->memory.failed ? err_no_memory(err) : SMEW_OK;
}

/* A line that a crash cut short, or that leads out of the lake, names nothing. */
static bool names_part(str line) {
    str ending = STR(PART_SUFFIX "\n");
    return line.len > ending.len && str_equal(str_skip(line, line.len - ending.len), ending) &&
           line.ptr[0] != '.' && !strstr(line.ptr, "/.") && strlen(line.ptr) == line.len;
}

/* Another sweep may have removed a ledger meanwhile. */
static smew_status read_ledgers(sweeper *w, const buf *names, buf *paths, smew_error *err) {
    char *line = NULL;
    size_t capacity = 0;
    smew_status rc = SMEW_OK;
    for (size_t i = 0; i < BUF_COUNT(*names, str) && !rc; i++) {
        const char *path = full_path(w, BUF_ITEMS(*names, str)[i]);
        FILE *ledger = fopen(path, "re");
        for (ssize_t len; ledger && (len = getline(&line, &capacity, ledger)) > 0;)
            if (names_part((str){line, (size_t)len})) push_copy(w, paths, (str){line, (size_t)len - 1});
        if (ledger ? !feof(ledger) : errno != ENOENT) rc = err_errno(err, "could not read \"%s\"", path);
        if (ledger) fclose(ledger);
    }
    free(line);
    return !rc && w->memory.failed ? err_no_memory(err) : rc;
}

static smew_status remove_all(buf *paths, const str *others, size_t count, smew_error *err) {
    lookup set = {0};
    bool ok = true;
    for (size_t i = 0; i < count && ok; i++)
        ok = lookup_get(&set, NULL, others[i]) || lookup_add(&set, NULL, others[i], &set);
    str *items = BUF_ITEMS(*paths, str);
    size_t kept = 0;
    for (size_t i = 0; i < BUF_COUNT(*paths, str); i++)
        if (!lookup_get(&set, NULL, items[i])) items[kept++] = items[i];
    paths->len = kept * sizeof *items;
    lookup_free(&set);
    return ok ? SMEW_OK : err_no_memory(err);
}

/* Takes out of *paths those that `_smew.parts` lists, as of now. That table may itself be new. */
static smew_status remove_listed(sweeper *w, buf *paths, smew_error *err) {
    db_rows homes, listed = {0};
    sqlbuf sql = {0};
    smew_status rc = home_list(w->con, &w->memory, &homes, err);
    size_t home = 0;
    while (!rc && home < homes.rows && !str_equal(db_cell(&homes, home, HOME_ROOT), w->root)) home++;
    if (!rc && home == homes.rows) rc = err_set(err, SMEW_BUSY, -1, "\"%s\" was detached", w->catalog.ptr);
    if (!rc && db_true(db_cell(&homes, home, HOME_HAS_PARTS))) {
        sqlbuf_format(&sql, "SELECT path FROM $i._smew.parts", db_cell(&homes, home, HOME_CATALOG));
        rc = db_query(w->con, &sql, &w->memory, &listed, err);
    }
    return rc ? rc : remove_all(paths, listed.cells, listed.rows, err);
}

/* The folders that held the path, the lake itself last. A writer may be about to use an empty one. */
static void remove_empty_folders(sweeper *w, str path) {
    lake_desk *desk = store_lake(w->store);
    char *folder = (char *)full_path(w, path);
    pthread_mutex_lock(&desk->lock);
    for (char *slash;
         !desk->open_ledgers && (slash = strrchr(folder, '/')) && slash >= folder + w->root.len;) {
        *slash = '\0';
        if (rmdir(folder) && errno != ENOENT) break;
    }
    pthread_mutex_unlock(&desk->lock);
}

static smew_status delete_files(sweeper *w, const buf *paths, bool are_parts, smew_error *err) {
    for (size_t i = 0; i < BUF_COUNT(*paths, str); i++) {
        const char *path = full_path(w, BUF_ITEMS(*paths, str)[i]);
        struct stat info;
        if (w->memory.failed) return err_no_memory(err);
        if (lstat(path, &info) == 0 && unlink(path) == 0) {
            w->out->deleted_files += are_parts;
            w->out->deleted_bytes += are_parts ? (uint64_t)info.st_size : 0;
        } else if (errno != ENOENT && errno != ENOTDIR) {
            return err_errno(err, "could not delete \"%s\"", path);
        }
        remove_empty_folders(w, BUF_ITEMS(*paths, str)[i]);
    }
    return SMEW_OK;
}

static bool outwait(sweeper *w) {
    bool is_clear = visits_outwait(store_visits(w->store), w->most_milliseconds, w->cancelled);
    w->out->is_held_up |= !is_clear;
    return is_clear;
}

/* The first wait is for the ledgers' writers, and the second for readers who began before those ended. */
static smew_status sweep_lake(sweeper *w, smew_error *err) {
    buf ledgers = {0}, paths = {0};
    smew_status rc = list_ledgers(w, &ledgers, err);
    if (!rc && ledgers.len && outwait(w)) {
        rc = read_ledgers(w, &ledgers, &paths, err);
        if (!rc) rc = remove_listed(w, &paths, err);
        if (!rc && (!paths.len || outwait(w))) {
            rc = delete_files(w, &paths, true, err);
            if (!rc) rc = delete_files(w, &ledgers, false, err);
        }
    }
    buf_free(&ledgers);
    buf_free(&paths);
    return rc;
}

static int by_name(const FTSENT **a, const FTSENT **b) { return strcmp((*a)->fts_name, (*b)->fts_name); }

static smew_status list_files(sweeper *w, buf *paths, smew_error *err) {
    char *roots[] = {(char *)w->root.ptr, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    if (!walk) return err_errno(err, "could not read \"%s\"", w->root.ptr);
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        bool is_ledger =
            entry->fts_level == 1 && str_starts_with(str_of(entry->fts_name), STR(LEDGER_PREFIX));
        if (entry->fts_level && !is_ledger && entry->fts_info != FTS_D && entry->fts_info != FTS_DP)
            push_copy(w, paths, str_of(entry->fts_path + w->root.len + 1));
    }
    fts_close(walk);
    return w->memory.failed ? err_no_memory(err) : SMEW_OK;
}

/* Meanwhile a file may pass from the list to a ledger or the other way, or be deleted. So each is asked
 * twice. */
static smew_status find_unknown(sweeper *w, smew_error *err) {
    buf files = {0}, ledgers = {0}, noted = {0};
    smew_status rc = list_files(w, &files, err);
    if (!rc && files.len) rc = remove_listed(w, &files, err);
    if (!rc) rc = list_ledgers(w, &ledgers, err);
    if (!rc) rc = read_ledgers(w, &ledgers, &noted, err);
    if (!rc) rc = remove_all(&files, BUF_ITEMS(noted, str), BUF_COUNT(noted, str), err);
    if (!rc && files.len) rc = remove_listed(w, &files, err);
    for (size_t i = 0; i < BUF_COUNT(files, str) && !rc; i++) {
        const char *path = full_path(w, BUF_ITEMS(files, str)[i]);
        struct stat info;
        if (lstat(path, &info) == 0) buf_write(w->unknown, path, strlen(path) + 1);
    }
    buf_free(&files);
    buf_free(&ledgers);
    buf_free(&noted);
    return rc ? rc : buf_status(w->unknown, err);
}

static smew_status for_each_lake(sweeper *w, smew_status (*work)(sweeper *w, smew_error *err),
                                 smew_error *err) {
    db_rows homes;
    smew_status rc = home_list(w->con, &w->memory, &homes, err);
    for (size_t i = 0; !rc && i < homes.rows; i++) {
        w->catalog = db_cell(&homes, i, HOME_CATALOG);
        w->root = db_cell(&homes, i, HOME_ROOT);
        if (db_true(db_cell(&homes, i, HOME_IS_WRITABLE))) rc = work(w, err);
    }
    arena_free(&w->memory);
    return rc;
}

smew_status lake_sweep(store *s, duckdb_connection con, unsigned most_milliseconds, const load_run *run,
                       lake_sweepings *out, smew_error *err) {
    sweeper w = {.store = s,
                 .con = con,
                 .most_milliseconds = most_milliseconds,
                 .cancelled = run ? &run->cancelled : NULL,
                 .out = out};
    store_lake(s)->has_ledgers = false;
    smew_status rc = for_each_lake(&w, sweep_lake, err);
    if (out->is_held_up) store_lake(s)->has_ledgers = true;
    return rc;
}

smew_status lake_find_unknown(store *s, duckdb_connection con, buf *out, smew_error *err) {
    return for_each_lake(&(sweeper){.store = s, .con = con, .unknown = out}, find_unknown, err);
}

/* A failure leaves the ledgers for maintenance, which reports it. */
void lake_end_visit(store *s, duckdb_connection con, store_visit *visit) {
    visit_end(store_visits(s), visit);
    if (!store_lake(s)->has_ledgers || !visits_outwait(store_visits(s), 0, NULL)) return;
    lake_sweepings ignored = {0};
    smew_error err;
    while (lake_sweep(s, con, 0, NULL, &ignored, &err) == SMEW_CANCELLED) continue;
}
