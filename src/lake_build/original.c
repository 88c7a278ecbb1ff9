#include "lake_build/original.h"

#include <dlfcn.h>
#include <stdlib.h>

/* DuckDB loads an extension privately and never unloads it. Only the extension calls what calls this. */
void *original_find(const char *symbol, void *_Atomic *found) {
    void *function = *found;
    if (function) return function;
    void *extension = dlopen("ducklake.duckdb_extension", RTLD_NOW | RTLD_NOLOAD);
    if (!extension || !(function = dlsym(extension, symbol))) abort();
    *found = function;
    return function;
}
