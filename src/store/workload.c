#include "store/workload.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/lookup.h"
#include "base/number.h"
#include "shred/scan.h"
#include "store/sidecar.h"

#define SUFFIX ".workload"

enum { KIND, CATALOG, SCHEMA, TABLE, ITEM, DETAIL, KEY_FIELDS, FIELDS = KEY_FIELDS + WORKLOAD_COUNTS };
enum { TALLY_BYTES = 1 << 20, COMPACT_EVERY_BYTES = 256 << 10, WRITE_EVERY_SECONDS = 30 };

typedef struct {
    int64_t counts[WORKLOAD_COUNTS], inherited[WORKLOAD_COUNTS], unwritten[WORKLOAD_COUNTS];
    size_t key_len;
    char key[]; /* the start of its record in the sidecar */
} counter;

typedef struct {
    lookup by_key;
    buf all; /* counter *, each from malloc */
    size_t bytes;
} tally;

struct workload {
    pthread_mutex_t lock; /* guards all the rest */
    const char *database;
    tally tallies[2]; /* apart, so that a flood of digests cannot push out the columns */
    bool has_inherited;
    time_t written_at;
    buf key;
};

static counter **counters_of(const tally *t) { return BUF_ITEMS(t->all, counter *); }
static size_t size_of(const tally *t) { return BUF_COUNT(t->all, counter *); }
static str key_of(const counter *c) { return (str){c->key, c->key_len}; }

static int by_use(const void *left, const void *right) {
    const counter *a = *(counter *const *)left, *b = *(counter *const *)right;
    int64_t x = a->counts[WORKLOAD_USES], y = b->counts[WORKLOAD_USES];
    if (x == y) x = a->counts[WORKLOAD_GROUPS], y = b->counts[WORKLOAD_GROUPS];
    return (x < y) - (x > y);
}

static void keep(tally *t, counter *c) {
    if (!buf_reserve(&t->all, sizeof c) || !lookup_add(&t->by_key, NULL, key_of(c), c)) return free(c);
    buf_write(&t->all, &c, sizeof c);
    t->bytes += sizeof *c + c->key_len;
}

/* Keeps the most used counters that fit. */
static void shrink(tally *t, size_t bytes) {
    tally old = *t;
    *t = (tally){0};
    if (bytes && size_of(&old)) qsort(counters_of(&old), size_of(&old), sizeof(counter *), by_use);
    for (size_t i = 0; i < size_of(&old); i++)
        if (t->bytes < bytes)
            keep(t, counters_of(&old)[i]);
        else
            free(counters_of(&old)[i]);
    lookup_free(&old.by_key);
    buf_free(&old.all);
}

static counter *find_counter(workload *w, const str *fields) {
    w->key.len = 0;
    sidecar_put(&w->key, fields, KEY_FIELDS);
    str key = buf_str(&w->key);
    if (w->key.failed || key.len > WORKLOAD_MOST_ENTRY_BYTES) return NULL;
    tally *t = &w->tallies[*fields[KIND].ptr == WORKLOAD_QUERY];
    counter *c = lookup_get(&t->by_key, NULL, key);
    if (c) return c;
    if (t->bytes > TALLY_BYTES) shrink(t, TALLY_BYTES / 2);
    if (!(c = calloc(1, sizeof *c + key.len))) return NULL;
    memcpy(c->key, key.ptr, c->key_len = key.len);
    keep(t, c);
    return lookup_get(&t->by_key, NULL, key);
}

void workload_add_counts(int64_t *to, const int64_t *counts) {
    for (size_t i = 0; i < WORKLOAD_COUNTS; i++)
        if (counts[i] > 0 && __builtin_add_overflow(to[i], counts[i], &to[i])) to[i] = INT64_MAX;
}

static void read_file(workload *w, int fd) {
    buf content = {0};
    sidecar_read(fd, &content);
    str fields[FIELDS];
    for (str rest = buf_str(&content); sidecar_take(&rest, fields, FIELDS);) {
        bool is_text = scan_scalar.is_utf8(fields[DETAIL]) &&
                       (*fields[KIND].ptr != WORKLOAD_QUERY || scan_scalar.is_utf8(fields[ITEM]));
        counter *c = is_text ? find_counter(w, fields) : NULL;
        int64_t counts[WORKLOAD_COUNTS];
        for (size_t i = 0; i < WORKLOAD_COUNTS; i++) counts[i] = db_int(fields[KEY_FIELDS + i]);
        if (c) workload_add_counts(c->counts, counts);
        if (c) workload_add_counts(c->inherited, counts);
    }
    buf_free(&content);
}

/* It must come before this process first writes, or that would be counted twice. */
static void inherit(workload *w) {
    int fd = w->has_inherited ? -1 : sidecar_open(w->database, SUFFIX, SIDECAR_READ);
    w->has_inherited = true;
    if (fd < 0) return;
    read_file(w, fd);
    close(fd);
}

static void put_records(const workload *w, bool whole, buf *out) {
    for (const tally *t = w->tallies; t < w->tallies + COUNT_OF(w->tallies); t++) {
        for (size_t i = 0; i < size_of(t); i++) {
            counter *c = counters_of(t)[i];
            const int64_t *counts = whole ? c->counts : c->unwritten;
            if (!counts[WORKLOAD_USES] && !counts[WORKLOAD_GROUPS]) continue;
            buf_append(out, key_of(c));
            for (size_t j = 0; j < WORKLOAD_COUNTS; j++) {
                char digits[NUMBER_TEXT_MAX];
                buf_write(out, digits, number_write_integer(digits, counts[j]));
                buf_put(out, '\0');
            }
            memset(c->unwritten, 0, sizeof c->unwritten);
        }
    }
}

static void forget(workload *w) {
    for (size_t i = 0; i < COUNT_OF(w->tallies); i++) shrink(&w->tallies[i], 0);
    buf_free(&w->key);
}

static void compact(int fd) {
    workload merged = {0};
    buf records = {0};
    read_file(&merged, fd);
    put_records(&merged, true, &records);
    sidecar_replace(fd, &records);
    buf_free(&records);
    forget(&merged);
}

/* It appends, so that a short process pays only for its own counts. */
static void write_file(workload *w) {
    buf records = {0};
    if (w->database) put_records(w, false, &records);
    int fd = records.len ? sidecar_open(w->database, SUFFIX, SIDECAR_CREATE) : -1;
    size_t size = fd < 0 ? 0 : sidecar_append(fd, &records);
    if (size && size / COMPACT_EVERY_BYTES != (size - records.len) / COMPACT_EVERY_BYTES) compact(fd);
    if (fd >= 0) close(fd);
    buf_free(&records);
}

workload *workload_open(const char *database, bool is_new) {
    workload *w = malloc(sizeof *w);
    if (w) *w = (workload){PTHREAD_MUTEX_INITIALIZER, database, .written_at = time(NULL)};
    if (is_new) sidecar_remove(database, SUFFIX);
    return w;
}

void workload_close(workload *w) {
    if (!w) return;
    write_file(w);
    forget(w);
    free(w);
}

void workload_add(workload *w, const workload_entry *entry) {
    char kind = (char)entry->kind;
    const store_name *table = &entry->table;
    str fields[] = {{&kind, 1}, table->catalog, table->schema, table->name, entry->item, entry->detail};
    time_t now = time(NULL);
    pthread_mutex_lock(&w->lock);
    counter *c = find_counter(w, fields);
    if (c) workload_add_counts(c->counts, entry->counts);
    if (c) workload_add_counts(c->unwritten, entry->counts);
    if (labs(now - w->written_at) >= WRITE_EVERY_SECONDS) {
        w->written_at = now;
        inherit(w);
        write_file(w);
    }
    pthread_mutex_unlock(&w->lock);
}

smew_status workload_read(workload *w, bool queries, arena *a, workload_entry **out, size_t *count,
                          smew_error *err) {
    pthread_mutex_lock(&w->lock);
    inherit(w);
    const tally *t = &w->tallies[queries];
    *out = arena_raw(a, size_of(t), sizeof **out);
    *count = 0;
    for (size_t i = 0; !a->failed && i < size_of(t); i++) {
        const counter *c = counters_of(t)[i];
        str f[KEY_FIELDS], key = arena_copy(a, key_of(c));
        if (!key.ptr || !sidecar_take(&key, f, KEY_FIELDS)) continue;
        workload_entry *entry = &(*out)[(*count)++];
        *entry =
            (workload_entry){*f[KIND].ptr, {f[CATALOG], f[SCHEMA], f[TABLE]}, f[ITEM], .detail = f[DETAIL]};
        memcpy(entry->counts, c->counts, sizeof c->counts);
        memcpy(entry->inherited, c->inherited, sizeof c->inherited);
    }
    pthread_mutex_unlock(&w->lock);
    return a->failed ? err_no_memory(err) : SMEW_OK;
}

void workload_adopt_inherited(workload *w) {
    pthread_mutex_lock(&w->lock);
    const tally *t = &w->tallies[false];
    for (size_t i = 0; i < size_of(t); i++)
        memset(counters_of(t)[i]->inherited, 0, sizeof counters_of(t)[i]->inherited);
    pthread_mutex_unlock(&w->lock);
}
