/* table.h: one Parquet table while it is being changed, for the files that implement lake.h. Files are
 * written and let go first, and lake_publish then makes it so in the connection's transaction. */
#pragma once
#include "base/lookup.h"
#include "store/lake/ledger.h"

typedef struct {
    str name, type;
} lake_column;

/* The columns as of one version, and how they came to be. Every part has all the columns of its version. */
typedef struct {
    int64_t version;
    lake_column *columns;
    size_t count;
    lookup history; /* a column's name to its first lake_change */
} lake_schema;

typedef struct lake_change {
    int64_t version;
    str old_type, new_type; /* the first has no ptr for an added column, and the second for a dropped one */
    struct lake_change *next;
} lake_change;

typedef struct {
    str path;         /* in the lake */
    str folder;       /* which is the table's, or a partition's in it */
    int64_t position; /* in the table's order */
    int64_t version, rows, bytes;
} lake_part;

typedef struct {
    table_job job;
    str root, folder;
    lake_schema schema;
    lake_part *parts; /* in order */
    size_t part_count;
    int64_t last_position;
    buf added, removed; /* lake_part */
    lake_ledger ledger;
    arena memory;
} lake_table;

/* A series of files with fixed columns, such as the log lake's. It shares a table's list of parts, ledger,
 * publishing and merging, and brings its own names, writer and view. Its parts have the version 0, or
 * LAKE_PART_IS_FULL if merging could not make them larger. */
typedef struct lake_layout {
    int64_t small_bytes, merged_bytes; /* parts under the first are merged, up to the second */
    void (*put_name)(buf *out);        /* of a new part, without its folder and suffix */
    bool (*is_worth_merging)(const lake_table *t, const lake_part *parts, size_t count);
    /* Adds the rows of these parts, which are in one folder, as new ones. */
    smew_status (*copy)(lake_table *t, const lake_part *parts, size_t count, int64_t *rows, smew_error *err);
    void (*put_view)(sqlbuf *sql, const lake_table *t, const lake_part *parts, size_t count);
} lake_layout;

enum { LAKE_PART_IS_FULL = 1 };

/* ---- parts.c: the notes in _smew ---- */

/* Reads the columns, their history and the parts. Close the table whatever the outcome. */
SMEW_CHECKED smew_status lake_open(lake_table *t, const table_job *job, smew_error *err);
void lake_close(lake_table *t);

/* Makes the notes that every series of parts needs, unless the job's table says that they are there. */
SMEW_CHECKED smew_status lake_create_notes(const table_job *job, smew_error *err);

/* Enters a table in the notes, making them if it is the first. Its staging table may come later. */
SMEW_CHECKED smew_status lake_register(const table_job *job, smew_error *err);

/* Opens a new part of the current version in `folder`. The caller writes it, publishes it, sets its rows and
 * bytes, and adds it. */
SMEW_CHECKED smew_status lake_begin_part(lake_table *t, str folder, int64_t position, lake_part *part,
                                         lake_file *file, smew_error *err);
static inline void lake_add_part(lake_table *t, const lake_part *part) {
    buf_write(&t->added, part, sizeof *part);
}
SMEW_CHECKED smew_status lake_remove_part(lake_table *t, const lake_part *part, smew_error *err);

/* Lists the added parts, unlists the removed ones, and replaces the view. SMEW_BUSY if a removed part has
 * already gone. The table need not have been opened in this transaction. */
SMEW_CHECKED smew_status lake_publish(lake_table *t, smew_error *err);

/* ---- view.c: parts as SQL ---- */

/* Appends a query for the rows of these parts, in order, with the schema's columns. With no root it is fit to
 * be stored in the database. */
void lake_put_rows(sqlbuf *sql, const lake_schema *schema, const lake_part *parts, size_t count, str root);

/* Appends the list of these parts' files, for read_parquet. */
void lake_put_files(sqlbuf *sql, const lake_part *parts, size_t count, str root);

/* The same as lake_put_rows with one more column, LAKE_PLACE: the part's index in `parts` times
 * LAKE_PART_PLACES, plus the row's index in the part. The files must have no column named file_index or
 * file_row_number. */
#define LAKE_PLACE "\"#8264015937\""
#define LAKE_PART_PLACES ((int64_t)1 << 32)
void lake_put_placed_rows(sqlbuf *sql, const lake_schema *schema, const lake_part *parts, size_t count,
                          str root);

/* The pieces of such a query: a column as it is now, from a part of that version, and the call that reads
 * parts. */
void lake_put_column(sqlbuf *sql, const lake_schema *schema, const lake_column *c, int64_t version);
void lake_put_scan(sqlbuf *sql, const lake_part *parts, size_t count, str root);

/* Whether Parquet would lose part of a value of this type, which is then stored as text. */
bool lake_stores_as_text(str type);

/* ---- rewrite.c: parts from a query ---- */

/* Adds the rows of a query with the current columns as one part, or none if *rows turns out 0. `like` gives
 * its folder and position, and the size of its rows. */
SMEW_CHECKED smew_status lake_copy(lake_table *t, str query, const lake_part *like, int64_t *rows,
                                   smew_error *err);

/* The same, with a part for each partition. */
SMEW_CHECKED smew_status lake_copy_by_partition(lake_table *t, str query, lake_part like, int64_t *rows,
                                                smew_error *err);

/* Moves the staged rows to parts. */
SMEW_CHECKED smew_status lake_seal(lake_table *t, int64_t *rows, smew_error *err);

/* ---- the engine's steps ---- */

SMEW_CHECKED smew_status lake_write(struct loader *l, smew_error *err);
SMEW_CHECKED smew_status lake_delete_rows(const table_job *job, const row_filter *filter, uint64_t *count,
                                          smew_error *err);
SMEW_CHECKED smew_status lake_sort(const table_job *job, struct sort_job *sorting, smew_error *err);
SMEW_CHECKED smew_status lake_compact(const table_job *job, compaction *done, smew_error *err);

/* The part of lake_compact that follows sealing. Call it inside a visit. */
SMEW_CHECKED smew_status lake_merge(const table_job *job, compaction *done, smew_error *err);
