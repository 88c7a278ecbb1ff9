/* destination.h: the file that a user names for output. It replaces what is at its path, so a slip of the
 * hand must not cost a database. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

/* Refuses a database, and any file that one keeps beside it. `held` lists the databases that this process has
 * open: they are never opened here, since closing a file drops the process's locks on it. */
SMEW_CHECKED smew_status destination_refuse_database(const char *path, const str *held, size_t held_count,
                                                     smew_error *err);

/* The same, with no database open, and gives the file to replace: the one at the end of a link. */
SMEW_CHECKED smew_status destination_resolve(const char *path, arena *a, const char **out, smew_error *err);

/* Whether the name ends in one of the extensions, in any case. The list ends with NULL. */
bool destination_has_extension(const char *path, const char *const *extensions);
#define DESTINATION_ENDS_IN(path, ...)                                                                       \
    destination_has_extension(path, (const char *const[]){__VA_ARGS__, NULL})
#define DESTINATION_PACKED ".gz", ".zst", ".bz2", ".xz", ".zip"
