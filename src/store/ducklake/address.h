/* address.h: reads the text that names a lake's catalog, and takes the password out of it. */
#pragma once
#include "base/arena.h"
#include "base/error.h"

typedef enum { CATALOG_FILE, CATALOG_SQLITE, CATALOG_POSTGRES } ducklake_catalog_kind;

typedef struct {
    ducklake_catalog_kind kind;
    str place;    /* a file's path, or a libpq string that is safe to show */
    str password; /* may be empty */
} ducklake_address;

/* No error quotes any of `url`, since a mistyped one may have its password anywhere. */
SMEW_CHECKED smew_status ducklake_read_address(const char *url, arena *a, ducklake_address *out,
                                               smew_error *err);
