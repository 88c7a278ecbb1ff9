#include "gateway/arweave/exports.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <xxhash.h>

/* A file system's clock is coarse, so a path that changed this recently could change again unseen. */
enum { SETTLING_SECONDS = 2 };

typedef struct {
    const char *path;
    uint64_t stamp;
} seen_path;

/* 0 if there is no such path. */
static uint64_t stamp_of(const char *path, struct stat *facts) {
    if (stat(path, facts)) return 0;
    int64_t parts[] = {facts->st_size, facts->st_mtim.tv_sec, facts->st_mtim.tv_nsec, (int64_t)facts->st_ino};
    return XXH3_64bits(parts, sizeof parts) | 1;
}

static uint64_t watch_path(export_listing *l, const char *path) {
    struct stat facts;
    seen_path seen = {path, stamp_of(path, &facts)};
    buf_write(&l->seen, &seen, sizeof seen);
    if (seen.stamp && labs(time(NULL) - facts.st_mtime) <= SETTLING_SECONDS) l->is_settled = false;
    return seen.stamp;
}

static bool is_current(const export_listing *l) {
    struct stat facts;
    const seen_path *seen = BUF_ITEMS(l->seen, seen_path);
    for (size_t i = 0; l->is_settled && i < BUF_COUNT(l->seen, seen_path); i++)
        if (stamp_of(seen[i].path, &facts) != seen[i].stamp) return false;
    return l->is_settled;
}

static const char *join(export_listing *l, const char *folder, const char *name) {
    buf path = {0};
    buf_printf(&path, "%s/%s", folder, name);
    return buf_keep(&path, &l->memory).ptr;
}

static bool read_range(const char *name, export_file *out) {
    char *end;
    if (strncmp(name, "height=", 7) != 0 || !ascii_is_digit(name[7])) return false;
    out->low = strtoll(name + 7, &end, 10);
    if (*end != '-' || !ascii_is_digit(end[1])) return false;
    out->high = strtoll(end + 1, &end, 10);
    return !*end && out->low <= out->high && out->high < INT64_MAX;
}

static bool is_parquet(str name) {
    const str ending = STR(".parquet");
    return name.len > ending.len && *name.ptr != '.' &&
           str_equal(str_skip(name, name.len - ending.len), ending);
}

/* Of a table's partitions, or with a `range`, of one partition's files. A folder that is not there is empty.
 */
static smew_status list_folder(export_listing *l, const char *path, const export_file *range, buf *files,
                               smew_error *err) {
    watch_path(l, path);
    DIR *folder = opendir(path);
    if (!folder) return errno == ENOENT ? SMEW_OK : err_errno(err, "could not list %s", path);
    smew_status rc = SMEW_OK;
    for (struct dirent *entry; !rc && (errno = 0, entry = readdir(folder));) {
        export_file file = range ? *range : (export_file){0};
        if (!range && read_range(entry->d_name, &file))
            rc = list_folder(l, join(l, path, entry->d_name), &file, files, err);
        if (!range || !is_parquet(str_of(entry->d_name))) continue;
        file.path = join(l, path, entry->d_name);
        file.stamp = XXH3_64bits_withSeed(entry->d_name, strlen(entry->d_name), watch_path(l, file.path));
        buf_write(files, &file, sizeof file);
    }
    if (!rc && errno) rc = err_errno(err, "could not list %s", path);
    closedir(folder);
    return rc;
}

static int compare_numbers(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

const export_span *exports_spans(const export_files *table, int64_t low, int64_t high, size_t *count) {
    size_t first = 0;
    for (size_t end = table->span_count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (table->spans[middle].high < low)
            first = middle + 1;
        else
            end = middle;
    }
    *count = 0;
    while (low <= high && first + *count < table->span_count && table->spans[first + *count].low <= high)
        ++*count;
    return table->spans + first;
}

/* A sum, so that the order in which folders list their files does not matter. */
static void sign_spans(export_files *table, const export_files *by) {
    for (const export_file *file = by->files; file < by->files + by->file_count; file++) {
        size_t count;
        export_span *spans = (export_span *)exports_spans(table, file->low, file->high, &count);
        for (size_t i = 0; i < count; i++) spans[i].signature += file->stamp;
    }
}

static void cut_spans(export_files *table, arena *a) {
    size_t count = 2 * table->file_count, kept = 0;
    int64_t *edges = arena_raw(a, count, sizeof *edges);
    table->spans = arena_raw(a, count, sizeof *table->spans);
    if (!edges || !table->spans) return;
    for (size_t i = 0; i < count; i++)
        edges[i] = i % 2 ? table->files[i / 2].high + 1 : table->files[i / 2].low;
    qsort(edges, count, sizeof *edges, compare_numbers);
    for (size_t i = 1; i < count; i++)
        if (edges[i - 1] < edges[i])
            table->spans[table->span_count++] = (export_span){edges[i - 1], edges[i] - 1, 0};
    sign_spans(table, table);
    for (size_t i = 0; i < table->span_count; i++) {
        export_span span = table->spans[i];
        if (span.signature)
            table->spans[kept++] = (export_span){span.low, span.high, XXH3_64bits(&span, sizeof span)};
    }
    table->span_count = kept;
}

static smew_status make_listing(export_listing *l, const char *root, smew_error *err) {
    static const char *const folders[EXPORT_TABLES] = {"blocks/data", "transactions/data", "tags/data"};
    l->is_settled = true;
    /* Without this, a disk that is not mounted would look like a gateway that has exported nothing. */
    if (!watch_path(l, root)) return err_errno(err, "could not read the Parquet folder %s", root);
    for (size_t t = 0; t < EXPORT_TABLES; t++) {
        buf files = {0};
        export_files *table = &l->tables[t];
        smew_status rc = list_folder(l, join(l, root, folders[t]), NULL, &files, err);
        str kept = buf_keep(&files, &l->memory);
        if (rc) return rc;
        *table = (export_files){.files = (export_file *)(void *)kept.ptr,
                                .file_count = kept.len / sizeof(export_file)};
        cut_spans(table, &l->memory);
    }
    export_files *transactions = &l->tables[EXPORT_TRANSACTIONS];
    sign_spans(transactions, &l->tables[EXPORT_BLOCKS]);
    sign_spans(transactions, &l->tables[EXPORT_TAGS]);
    for (size_t i = 0; i < transactions->span_count; i++) l->signature += transactions->spans[i].signature;
    return l->memory.failed || l->seen.failed ? err_no_memory(err) : SMEW_OK;
}

void exports_release(export_listing *l) {
    if (!l || --l->users) return;
    buf_free(&l->seen);
    arena_free(&l->memory);
    free(l);
}

smew_status exports_list(export_folder *folder, export_listing **out, smew_error *err) {
    pthread_mutex_lock(&folder->lock);
    export_listing *l = *out = folder->latest;
    if (l) l->users++;
    pthread_mutex_unlock(&folder->lock);
    if (l && is_current(l)) return SMEW_OK;
    exports_release(l);

    *out = NULL;
    if (!(l = calloc(1, sizeof *l))) return err_no_memory(err);
    l->users = 1;
    smew_status rc = make_listing(l, folder->root, err);
    if (rc) {
        exports_release(l);
        return rc;
    }
    l->users++;
    pthread_mutex_lock(&folder->lock);
    exports_release(folder->latest);
    *out = folder->latest = l;
    pthread_mutex_unlock(&folder->lock);
    return SMEW_OK;
}
