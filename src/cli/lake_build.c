#include "cli/lake_build.h"

#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/db.h"

void lake_build_take_over(char *const *argv) {
    static const char *const neighbours[] = {"smew-lake", "ducklake/smew"}; /* as installed, and as built */
    char *self = db_is_older() ? NULL : realpath("/proc/self/exe", NULL);
    const char *folder = self ? dirname(self) : NULL;
    buf path = {0};
    for (size_t i = 0; folder && i < COUNT_OF(neighbours); i++, path.len = 0) {
        buf_printf(&path, "%s/%s", folder, neighbours[i]);
        if (!path.failed) execv(buf_cstr(&path), argv);
    }
    buf_free(&path);
    free(self);
}
