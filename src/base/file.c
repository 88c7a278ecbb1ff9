#include "base/file.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

char *file_folder_of(const char *path) {
    char *copy = strdup(path), *folder = copy ? strdup(dirname(copy)) : NULL;
    free(copy);
    return folder;
}

/* Once the kernel has started, getrandom cannot fail for so few bytes. */
uint64_t file_random_tag(void) {
    uint64_t tag;
    while (getrandom(&tag, sizeof tag, 0) != sizeof tag) assert(errno == EINTR);
    return tag;
}

static char *temporary_name(const char *folder) {
    char *path;
    return asprintf(&path, "%s/.smew-%016" PRIx64 ".tmp", folder, file_random_tag()) < 0 ? NULL : path;
}

static int open_in(const char *folder, mode_t mode, char **temporary_path) {
    int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (fd >= 0 || errno != EOPNOTSUPP || !(*temporary_path = temporary_name(folder))) return fd;
    return open(*temporary_path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
}

smew_status file_open_scratch(const char *folder, int *fd, smew_error *err) {
    unnamed_file file = UNNAMED_FILE_NONE;
    *fd = open_in(folder, 0600, &file.temporary_path);
    smew_status rc = *fd < 0 ? err_errno(err, "could not make a spill file in \"%s\"", folder) : SMEW_OK;
    file_close(&file);
    return rc;
}

static smew_status open_unnamed(const char *path, bool is_private, unnamed_file *out, smew_error *err) {
    *out = UNNAMED_FILE_NONE;
    struct stat replaced;
    bool replaces = stat(path, &replaced) == 0;
    if (replaces && !S_ISREG(replaced.st_mode))
        return err_set(err, SMEW_INVALID, -1, "the output \"%s\" is not a regular file", path);
    char *folder = file_folder_of(path);
    if (folder) out->fd = open_in(folder, is_private ? 0600 : 0666, &out->temporary_path);
    smew_status rc = out->fd < 0 ? err_errno(err, "could not create \"%s\"", path) : SMEW_OK;
    if (!rc && replaces && !is_private) fchmod(out->fd, replaced.st_mode & 0777); /* it may be private */
    free(folder);
    return rc;
}

smew_status file_open_unnamed(const char *path, unnamed_file *out, smew_error *err) {
    return open_unnamed(path, false, out, err);
}

smew_status file_open_private(const char *path, unnamed_file *out, smew_error *err) {
    return open_unnamed(path, true, out, err);
}

/* A link cannot replace a file, so in that case the file takes a passing name first. */
static int put_in_place(unnamed_file *file, const char *path, const char *folder) {
    if (!file->temporary_path) {
        char self[32];
        snprintf(self, sizeof self, "/proc/self/fd/%d", file->fd);
        if (linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0) return 0;
        if (errno != EEXIST || !(file->temporary_path = temporary_name(folder))) return -1;
        if (linkat(AT_FDCWD, self, AT_FDCWD, file->temporary_path, AT_SYMLINK_FOLLOW)) return -1;
    }
    return rename(file->temporary_path, path);
}

int file_sync_name(const char *path) {
    char *folder = file_folder_of(path);
    int fd = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    bool failed = !folder || (fd >= 0 && fsync(fd) && errno != EINVAL);
    if (fd >= 0) close(fd);
    free(folder);
    return failed ? -1 : 0;
}

smew_status file_publish(unnamed_file *file, const char *path, smew_error *err) {
    char *folder = file_folder_of(path);
    smew_status rc = SMEW_OK;
    if (!folder || fdatasync(file->fd) || put_in_place(file, path, folder) || file_sync_name(path))
        rc = err_errno(err, "could not write \"%s\"", path);
    free(folder);
    return rc;
}

void file_close(unnamed_file *file) {
    if (file->temporary_path) unlink(file->temporary_path);
    if (file->fd >= 0) close(file->fd);
    free(file->temporary_path);
    *file = UNNAMED_FILE_NONE;
}

int file_write_all(int fd, const void *bytes, size_t len) {
    for (const char *p = bytes, *end = p + len; p < end;) {
        ssize_t written = write(fd, p, (size_t)(end - p));
        if (written < 0 && errno != EINTR) return -1;
        if (written > 0) p += written;
    }
    return 0;
}
