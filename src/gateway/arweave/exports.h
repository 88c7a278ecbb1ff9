/* exports.h: the Parquet files that a gateway has exported, as they were at one moment. A listing is only
 * read. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/buf.h"

typedef enum { EXPORT_BLOCKS, EXPORT_TRANSACTIONS, EXPORT_TAGS, EXPORT_TABLES } export_table;

typedef struct {
    const char *path;
    int64_t low, high; /* from its folder's name */
    uint64_t stamp;    /* changes with its name, size or time */
} export_file;

/* Folders may overlap. A span is a run of heights that lies wholly inside or outside each one. */
typedef struct {
    int64_t low, high;
    uint64_t signature; /* changes with any file, of any table, that has these heights */
} export_span;

typedef struct {
    export_file *files;
    size_t file_count;
    export_span *spans; /* ascending */
    size_t span_count;
} export_files;

typedef struct {
    export_files tables[EXPORT_TABLES];
    uint64_t signature;

    /* Private. */
    buf seen;
    bool is_settled;
    arena memory;
    _Atomic unsigned users;
} export_listing;

typedef struct {
    const char *root;
    pthread_mutex_t lock;
    export_listing *latest;
} export_folder;

/* Gives the files as they are now, which takes one stat of each while nothing changes. Any thread may call
 * it. */
SMEW_CHECKED smew_status exports_list(export_folder *folder, export_listing **out, smew_error *err);
void exports_release(export_listing *listing);

/* The spans that have a height from `low` to `high`, as a first one and a count. */
const export_span *exports_spans(const export_files *table, int64_t low, int64_t high, size_t *count);
