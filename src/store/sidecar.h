/* sidecar.h: small files beside the database, for what must outlive a process that may only read it. Losing
 * one loses no data, so nothing here reports a failure.
 *
 *   file = "smew sidecar 1\n" record*     record = 0xFF (field NUL)+
 *
 * UTF-8 has no 0xFF, so a record that a crash cut short spoils no other. */
#pragma once
#include "base/buf.h"

/* Parts a list of names inside a field. UTF-8 lacks this byte too. */
#define SIDECAR_LIST_MARK '\xFE'

typedef enum { SIDECAR_READ, SIDECAR_WRITE, SIDECAR_CREATE } sidecar_access;

/* Opens and locks `database` + `suffix`, or gives -1. It takes only a sidecar that is this user's alone, and
 * makes one only beside a database that this user may write. `database` is NULL for one in memory. */
int sidecar_open(const char *database, const char *suffix, sidecar_access mode);

void sidecar_remove(const char *database, const char *suffix);

/* Appends the file's records to *out. */
void sidecar_read(int fd, buf *out);

/* These give the file's new size, or 0 after a failure. */
size_t sidecar_append(int fd, const buf *records);
size_t sidecar_replace(int fd, const buf *records);

void sidecar_put(buf *records, const str *fields, size_t count);

/* Takes the next record of this many fields off *records. Each field has a NUL after it. */
bool sidecar_take(str *records, str *fields, size_t count);
