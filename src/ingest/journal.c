#include "ingest/journal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/hash.h"

enum { FILE_BYTES = 16 << 20, NAME_DIGITS = 16, HEADER_BYTES = 24 };

#define MAGIC STR("smewj001")

typedef struct {
    uint64_t first, waiting;
} journal_file;

struct journal {
    char *folder;
    buf record; /* these two belong to the appender */
    bool is_cut;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t synced_more;
    buf files; /* journal_file; the last is open if fd is */
    int fd;
    uint64_t size, appended, synced;
    bool is_syncing;
};

/* Beside the file itself, so that every path to the database finds the same journal. */
static char *folder_of(const char *database) {
    char *folder, *real = realpath(database, NULL);
    if (asprintf(&folder, "%s.journal", real ? real : database) < 0) folder = NULL;
    free(real);
    return folder;
}

journal *journal_new(const char *database, uint64_t last_sequence) {
    journal *j = malloc(sizeof *j);
    if (!j) return NULL;
    *j = (journal){folder_of(database),
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .synced_more = PTHREAD_COND_INITIALIZER,
                   .fd = -1,
                   .appended = last_sequence,
                   .synced = last_sequence};
    if (j->folder) return j;
    free(j);
    return NULL;
}

static void path_of(const journal *j, uint64_t first, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%0*" PRIx64, j->folder, NAME_DIGITS, first);
}

/* With the lock held. */
static void remove_retired_files(journal *j) {
    journal_file *files = BUF_ITEMS(j->files, journal_file);
    size_t count = BUF_COUNT(j->files, journal_file), kept = 0;
    for (size_t i = 0; i < count; i++) {
        char path[PATH_MAX];
        path_of(j, files[i].first, path);
        if (files[i].waiting || (i + 1 == count && j->fd >= 0))
            files[kept++] = files[i];
        else
            unlink(path);
    }
    j->files.len = kept * sizeof *files;
}

void journal_free(journal *j) {
    if (!j) return;
    if (j->fd >= 0) close(j->fd);
    j->fd = -1;
    remove_retired_files(j);
    rmdir(j->folder);
    buf_free(&j->files);
    buf_free(&j->record);
    free(j->folder);
    free(j);
}

void journal_retire(journal *j, uint64_t sequence) {
    pthread_mutex_lock(&j->lock);
    journal_file *file = BUF_ITEMS(j->files, journal_file) + BUF_COUNT(j->files, journal_file);
    while ((--file)->first > sequence) {
    }
    if (--file->waiting == 0) remove_retired_files(j);
    pthread_mutex_unlock(&j->lock);
}

smew_status journal_sync(journal *j, uint64_t sequence, smew_error *err) {
    smew_status rc = SMEW_OK;
    pthread_mutex_lock(&j->lock);
    while (!rc && j->synced < sequence) {
        if (j->is_syncing) {
            pthread_cond_wait(&j->synced_more, &j->lock);
            continue;
        }
        uint64_t reach = j->appended;
        int fd = j->fd;
        j->is_syncing = true;
        pthread_mutex_unlock(&j->lock);
        if (fdatasync(fd)) rc = err_errno(err, "could not sync the journal \"%s\"", j->folder);
        pthread_mutex_lock(&j->lock);
        j->is_syncing = false;
        if (!rc) j->synced = reach;
        pthread_cond_broadcast(&j->synced_more);
    }
    pthread_mutex_unlock(&j->lock);
    return rc;
}

/* The file before is synced first, after which nobody has a use for its descriptor. */
static smew_status begin_file(journal *j, smew_error *err) {
    char path[PATH_MAX];
    journal_file file = {.first = j->appended + 1};
    path_of(j, file.first, path);
    smew_status rc = journal_sync(j, j->appended, err);
    if (rc) return rc;
    int fd = mkdir(j->folder, 0700) && errno != EEXIST
                 ? -1
                 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0 || file_sync_name(path) || file_sync_name(j->folder))
        rc = err_errno(err, "could not write the journal \"%s\"", j->folder);

    pthread_mutex_lock(&j->lock);
    if (!rc && !buf_reserve(&j->files, sizeof file)) rc = err_no_memory(err);
    int unused = rc ? fd : j->fd;
    if (!rc) {
        buf_write(&j->files, &file, sizeof file);
        j->fd = fd;
        j->size = 0;
        remove_retired_files(j);
    }
    pthread_mutex_unlock(&j->lock);
    if (rc && fd >= 0) unlink(path);
    if (unused >= 0) close(unused);
    return rc;
}

/* One walk over an entry both writes and reads it, so that the two cannot drift apart. */
typedef struct {
    buf *out; /* NULL when reading */
    str in;
} codec;

static uint64_t code_number(codec *c, uint64_t number) {
    if (c->out) buf_write(c->out, &number, sizeof number);
    if (c->out || c->in.len < sizeof number) return number;
    number = load_u64(c->in.ptr);
    c->in = str_skip(c->in, sizeof number);
    return number;
}

/* A NUL follows each text. */
static str code_text(codec *c, str text) {
    text.len = code_number(c, text.len);
    if (c->out) {
        buf_append(c->out, text);
        buf_put(c->out, '\0');
        return text;
    }
    if (text.len >= c->in.len) return STR("");
    text.ptr = c->in.ptr;
    c->in = str_skip(c->in, text.len + 1);
    return text;
}

static void code_entry(codec *c, journal_entry *e) {
    ingest_request *r = &e->request;
    e->sequence = code_number(c, e->sequence);
    r->strict = code_number(c, r->strict);
    r->otlp = code_number(c, r->otlp);
    r->otlp_body = code_number(c, r->otlp_body);
    r->engine = code_number(c, r->engine);
    r->default_engine = code_number(c, r->default_engine);
    e->table.schema = code_text(c, e->table.schema);
    e->table.name = code_text(c, e->table.name);
    r->explode = code_text(c, r->explode);
    e->source.name = code_text(c, str_of(e->source.name ? e->source.name : "")).ptr;
    e->source.bytes = code_text(c, e->source.bytes);
    r->sources = &e->source;
    r->source_count = 1;
}

static smew_status encode(buf *record, journal_entry entry, smew_error *err) {
    if (record->failed || record->capacity > FILE_BYTES) buf_free(record);
    record->len = 0;
    buf_append(record, MAGIC);
    buf_push(record, HEADER_BYTES - MAGIC.len);
    code_entry(&(codec){.out = record}, &entry);
    if (record->failed) return err_no_memory(err);
    uint64_t size = record->len - HEADER_BYTES;
    memcpy(record->ptr + 16, &size, sizeof size);
    uint64_t checksum = XXH3_64bits(record->ptr + 16, record->len - 16);
    memcpy(record->ptr + 8, &checksum, sizeof checksum);
    return SMEW_OK;
}

smew_status journal_append(journal *j, store_name table, const ingest_request *request, uint64_t *sequence,
                           smew_error *err) {
    smew_status rc = j->fd < 0 || j->size >= FILE_BYTES ? begin_file(j, err) : SMEW_OK;
    if (!rc)
        rc = encode(&j->record, (journal_entry){j->appended + 1, table, *request, request->sources[0]}, err);
    if (rc) return rc;
    /* Nothing may follow a record that is cut short. */
    if ((j->is_cut && ftruncate(j->fd, (off_t)j->size)) ||
        file_write_all(j->fd, j->record.ptr, j->record.len)) {
        rc = err_errno(err, "could not write the journal \"%s\"", j->folder);
        j->is_cut = true;
        return rc;
    }
    j->is_cut = false;
    pthread_mutex_lock(&j->lock);
    j->size += j->record.len;
    *sequence = ++j->appended;
    BUF_ITEMS(j->files, journal_file)[BUF_COUNT(j->files, journal_file) - 1].waiting++;
    pthread_mutex_unlock(&j->lock);
    return SMEW_OK;
}

bool journal_exists(const char *database) {
    char *folder = folder_of(database);
    bool exists = folder && access(folder, F_OK) == 0;
    free(folder);
    return exists;
}

static smew_status replay_records(str rest, const char *path, journal_visitor *visit, void *context,
                                  smew_error *err) {
    while (rest.len >= HEADER_BYTES && str_starts_with(rest, MAGIC)) {
        uint64_t size = load_u64(rest.ptr + 16);
        if (size > rest.len - HEADER_BYTES) break;
        str after = str_skip(rest, HEADER_BYTES + size);
        if (load_u64(rest.ptr + 8) != XXH3_64bits(rest.ptr + 16, 8 + size)) {
            if (!str_starts_with(after, MAGIC)) break;
            err_fill(err, SMEW_IO, -1, "the journal file \"%s\" is damaged in the middle", path);
            err_hint(
                err,
                "It holds async inserts as they were sent. Move it away to open the database without them.");
            return SMEW_IO;
        }
        journal_entry entry = {0};
        code_entry(&(codec){.in = {rest.ptr + HEADER_BYTES, size}}, &entry);
        smew_status rc = visit(context, &entry, err);
        if (rc) return rc;
        rest = after;
    }
    return visit(context, NULL, err);
}

static smew_status replay_file(const char *path, journal_visitor *visit, void *context, smew_error *err) {
    struct stat info = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_open = fd >= 0 && fstat(fd, &info) == 0;
    size_t size = (size_t)info.st_size;
    void *bytes = is_open && size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    smew_status rc = !is_open || bytes == MAP_FAILED
                         ? err_errno(err, "could not read \"%s\"", path)
                         : replay_records((str){bytes, size}, path, visit, context, err);
    if (bytes && bytes != MAP_FAILED) munmap(bytes, size);
    if (fd >= 0) close(fd);
    return !rc && unlink(path) ? err_errno(err, "could not remove \"%s\"", path) : rc;
}

static int is_journal_file(const struct dirent *entry) {
    return strspn(entry->d_name, "0123456789abcdef") == NAME_DIGITS && !entry->d_name[NAME_DIGITS];
}

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

smew_status journal_replay(const char *database, journal_visitor *visit, void *context, smew_error *err) {
    char *folder = folder_of(database);
    if (!folder) return err_no_memory(err);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_journal_file, by_name);
    smew_status rc =
        count < 0 && errno != ENOENT ? err_errno(err, "could not read the journal \"%s\"", folder) : SMEW_OK;
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        if (!rc) rc = replay_file(path, visit, context, err);
        free(entries[i]);
    }
    if (!rc) rmdir(folder);
    free(entries);
    free(folder);
    return rc;
}
