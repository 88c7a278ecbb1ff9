#include "ingest/destination.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/file.h"
#include "ingest/sniff.h"

static bool is_stream(const char *path, int stream) {
    struct stat named, opened;
    return !stat(path, &named) && !fstat(stream, &opened) && file_is_same(&named, &opened);
}

bool destination_has_extension(const char *path, const char *const *extensions) {
    const char *dot = strrchr(path, '.');
    while (dot && *extensions && !str_equal_fold(str_of(dot), str_of(*extensions))) extensions++;
    return dot && *extensions;
}

static bool is_database(const char *path, const str *held, size_t held_count) {
    struct stat named, other;
    if (stat(path, &named) || !S_ISREG(named.st_mode)) return false;
    for (size_t i = 0; i < held_count; i++)
        if (!stat(held[i].ptr, &other) && file_is_same(&named, &other)) return true;
    char head[16];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return false;
    ssize_t len = read(fd, head, sizeof head);
    close(fd);
    return len > 0 && sniff_is_database((str){head, (size_t)len});
}

/* Cuts the path down to the database that keeps it, or a folder above it, if there is one. */
static bool find_owner(char *path, const str *held, size_t held_count) {
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        if (!DESTINATION_ENDS_IN(slash, ".wal", ".lake", ".journal", ".token", ".tokens")) continue;
        *strrchr(slash, '.') = '\0';
        if (is_database(path, held, held_count)) return true;
    }
    return false;
}

smew_status destination_refuse_database(const char *path, const str *held, size_t held_count,
                                        smew_error *err) {
    if (is_database(path, held, held_count)) {
        err_fill(err, SMEW_INVALID, -1, "the output \"%s\" is a database, which it would replace", path);
        err_hint(err, "Name a new file. \"smew ingest\" loads into a database, and so does ATTACH in SQL.");
        return SMEW_INVALID;
    }
    char *file = realpath(path, NULL), *folder = file_folder_of(path);
    char *real_folder = folder ? realpath(folder, NULL) : NULL;
    buf full = {0};
    if (file)
        buf_append(&full, str_of(file));
    else if (real_folder)
        buf_printf(&full, "%s/%s", real_folder, basename(path));
    buf_put(&full, '\0');
    smew_status rc = buf_status(&full, err);
    if (!rc && find_owner(full.ptr, held, held_count)) {
        rc = err_set(err, SMEW_INVALID, -1, "the output \"%s\" is among the files of the database \"%s\"",
                     path, full.ptr);
        err_hint(err, "Name another place.");
    }
    buf_free(&full);
    free(real_folder);
    free(folder);
    free(file);
    return rc;
}

smew_status destination_resolve(const char *path, arena *a, const char **out, smew_error *err) {
    struct stat info;
    *out = path;
    smew_status rc = destination_refuse_database(path, NULL, 0, err);
    if (rc || lstat(path, &info) || !S_ISLNK(info.st_mode)) return rc;
    /* As /dev/stdout is. The stream would go on writing to the file that was replaced. */
    if (is_stream(path, STDOUT_FILENO) || is_stream(path, STDERR_FILENO))
        return err_set(err, SMEW_INVALID, -1, "the output \"%s\" is a standard stream, and not a file", path);
    if (!stat(path, &info) && !S_ISREG(info.st_mode))
        return err_set(err, SMEW_INVALID, -1, "the output \"%s\" is not a regular file", path);
    char *real = realpath(path, NULL);
    if (!real) return err_errno(err, "could not follow the link \"%s\"", path);
    *out = arena_copy(a, str_of(real)).ptr;
    free(real);
    return *out ? SMEW_OK : err_no_memory(err);
}
