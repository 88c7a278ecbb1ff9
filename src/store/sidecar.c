#include "store/sidecar.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define MAGIC "smew sidecar 1\n"
#define RECORD_MARK '\xFF'

enum { MAGIC_BYTES = sizeof MAGIC - 1, MOST_BYTES = 16 << 20, LOCK_TRIES = 250, LOCK_PAUSE_MICROS = 2000 };

/* A file that root made beside another user's database would shut that user out. */
static bool may_create(const char *database) {
    struct stat info;
    return stat(database, &info) == 0 && (info.st_mode & 0222) &&
           (info.st_uid == geteuid() || (geteuid() != 0 && access(database, W_OK) == 0));
}

static bool lock(int fd, int kind) {
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        if (flock(fd, kind | LOCK_NB) == 0) return true;
        usleep(LOCK_PAUSE_MICROS);
    }
    return false;
}

static bool is_private(int fd) {
    struct stat info;
    return fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_uid == geteuid() &&
           !(info.st_mode & 077) && info.st_nlink == 1;
}

static bool has_magic(int fd, sidecar_access mode) {
    char start[MAGIC_BYTES];
    ssize_t got = pread(fd, start, sizeof start, 0);
    if (got == 0 && mode == SIDECAR_CREATE) return file_write_all(fd, MAGIC, MAGIC_BYTES) == 0;
    return got == MAGIC_BYTES && memcmp(start, MAGIC, MAGIC_BYTES) == 0;
}

int sidecar_open(const char *database, const char *suffix, sidecar_access mode) {
    if (!database || (mode == SIDECAR_CREATE && !may_create(database))) return -1;
    static const int flags[] = {O_RDONLY, O_RDWR | O_APPEND, O_RDWR | O_APPEND | O_CREAT};
    buf path = {0};
    buf_printf(&path, "%s%s", database, suffix);
    int fd = open(buf_cstr(&path), flags[mode] | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    buf_free(&path);
    if (fd < 0 ||
        (is_private(fd) && lock(fd, mode == SIDECAR_READ ? LOCK_SH : LOCK_EX) && has_magic(fd, mode)))
        return fd;
    close(fd);
    return -1;
}

void sidecar_remove(const char *database, const char *suffix) {
    int fd = sidecar_open(database, suffix, SIDECAR_WRITE);
    if (fd < 0) return;
    buf path = {0};
    buf_printf(&path, "%s%s", database, suffix);
    unlink(buf_cstr(&path));
    buf_free(&path);
    close(fd);
}

void sidecar_read(int fd, buf *out) {
    off_t size = lseek(fd, 0, SEEK_END) - MAGIC_BYTES;
    if (size > MOST_BYTES) size = MOST_BYTES;
    if (size <= 0 || !buf_reserve(out, (size_t)size)) return;
    ssize_t got = pread(fd, out->ptr + out->len, (size_t)size, MAGIC_BYTES);
    if (got > 0) out->len += (size_t)got;
}

size_t sidecar_append(int fd, const buf *records) {
    if (records->failed || file_write_all(fd, records->ptr, records->len)) return 0;
    off_t size = lseek(fd, 0, SEEK_END);
    return size > 0 ? (size_t)size : 0;
}

size_t sidecar_replace(int fd, const buf *records) {
    return ftruncate(fd, MAGIC_BYTES) ? 0 : sidecar_append(fd, records);
}

void sidecar_put(buf *records, const str *fields, size_t count) {
    buf_put(records, RECORD_MARK);
    for (size_t i = 0; i < count; i++) {
        buf_append(records, fields[i]);
        buf_put(records, '\0');
    }
}

bool sidecar_take(str *records, str *fields, size_t count) {
    while (records->len) {
        bool is_whole;
        str record = str_take_until(records, RECORD_MARK, &is_whole);
        for (size_t i = 0; i < count; i++) fields[i] = str_take_until(&record, '\0', &is_whole);
        if (is_whole && !record.len) return true;
    }
    return false;
}
