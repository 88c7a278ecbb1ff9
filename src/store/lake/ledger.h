/* ledger.h: how a file enters or leaves the lake. A file has no name until it is whole and synced. Before it
 * gets one, and before a transaction takes one off `_smew.parts`, its path goes into a ledger: a file
 * `.ledger-*` in the lake, with a path on each line. Whatever then becomes of the transaction, the sweep
 * keeps the paths that are listed and deletes the rest. So it never deletes a file on a guess. */
#pragma once
#include "base/file.h"
#include "store/lake/lake.h"

#define LEDGER_PREFIX ".ledger-"
#define PART_SUFFIX ".parquet"

/* Set the first two members and zero the rest. Use it inside one visit, on one thread at a time. */
typedef struct {
    lake_desk *desk;
    const char *root; /* the lake folder */
    bool is_open;
    int fd;
} lake_ledger;

/* Paths are relative to the root. */
SMEW_CHECKED smew_status ledger_add(lake_ledger *j, str path, smew_error *err);
SMEW_CHECKED smew_status ledger_sync(const lake_ledger *j, smew_error *err);
void ledger_close(lake_ledger *j);

/* Zeroed, it is closed. */
typedef struct {
    unnamed_file file;
    char *full_path;
} lake_file;

/* Notes the path, makes its folders, and opens a file that file_publish will put there. */
SMEW_CHECKED smew_status ledger_open_file(lake_ledger *j, str path, lake_file *out, smew_error *err);
void ledger_close_file(lake_file *f);
