#include "store/spill.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/file.h"

/* As DuckDB has it: absolute, and with links followed. The file may be missing. The caller frees it. */
static char *real_path(const char *database) {
    char *path = realpath(database, NULL);
    if (path) return path;
    const char *slash = strrchr(database, '/');
    char *folder = file_folder_of(database), *real_folder = folder ? realpath(folder, NULL) : NULL;
    if (real_folder && asprintf(&path, "%s/%s", real_folder, slash ? slash + 1 : database) < 0) path = NULL;
    free(folder);
    free(real_folder);
    return path;
}

void spill_configure(duckdb_config config, const char *database, bool read_only) {
    char *path = real_path(database);
    if (!path) return; /* then the database does not open */
    buf folder = {0};
    unsigned random = 0;
    buf_printf(&folder, "%s.tmp", path);
    free(path);
    if (read_only && getrandom(&random, sizeof random, 0) > 0) buf_printf(&folder, "-%08x", random);
    if (!folder.failed) duckdb_set_config(config, "temp_directory", buf_cstr(&folder));
    buf_free(&folder);
}

/* Removes only what DuckDB put there, and the folder only if that empties it. */
static void clear_folder(int parent, const char *name) {
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        if (fd >= 0) close(fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (str_starts_with(str_of(entry->d_name), STR("duckdb_temp_"))) unlinkat(fd, entry->d_name, 0);
    closedir(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void spill_clear(const char *given_path, bool read_only) {
    char *database = real_path(given_path);
    if (!database) return;
    const char *slash = strrchr(database, '/');
    str name = str_of(slash ? slash + 1 : database);
    char *path = file_folder_of(database);
    DIR *parent = path ? opendir(path) : NULL;
    for (const struct dirent *entry; parent && (entry = readdir(parent));) {
        if (!str_starts_with(str_of(entry->d_name), name)) continue;
        str suffix = str_of(entry->d_name + name.len);
        if (str_equal(suffix, STR(".tmp")) || (!read_only && str_starts_with(suffix, STR(".tmp-"))))
            clear_folder(dirfd(parent), entry->d_name);
    }
    if (parent) closedir(parent);
    free(path);
    free(database);
}
