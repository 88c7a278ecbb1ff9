#include "store/watch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { SLOTS = 4096, WORDS = SLOTS / 64 };

typedef struct writer {
    duckdb_connection con;
    uint64_t marks[WATCH_KINDS][WORDS];
    struct writer *next;
} writer;

typedef struct promise {
    watch_voucher voucher;
    duckdb_connection maker; /* until it is confirmed */
    uint64_t since, ready_at;
    arena memory;
    struct promise *next;
} promise;

struct watch {
    pthread_mutex_t lock; /* guards all the rest, though the atomics may be read without it */
    _Atomic uint64_t clock;
    _Atomic(promise *) promises;
    writer *writers;
    bool is_blind; /* a mark was lost for lack of memory */
    uint64_t settled_at[WATCH_KINDS][SLOTS];
};

/* FNV-1a, which is the same in every process, so that two names that share a slot always do. */
static size_t slot_of(str table) {
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < table.len; i++) hash = (hash ^ (uint8_t)ascii_lower(table.ptr[i])) * 16777619U;
    return (hash ^ hash >> 16) % SLOTS;
}

watch *watch_new(void) {
    watch *w = calloc(1, sizeof *w);
    if (w) pthread_mutex_init(&w->lock, NULL);
    return w;
}

uint64_t watch_now(watch *w) { return w->clock; }
bool watch_has_vouchers(watch *w) { return w->promises != NULL; }

static void drop_promise(watch *w, promise *gone) {
    promise *before = w->promises;
    while (before != gone && before->next != gone) before = before->next;
    if (before == gone)
        w->promises = gone->next;
    else
        before->next = gone->next;
    arena_free(&gone->memory);
    free(gone);
}

void watch_free(watch *w) {
    if (!w) return;
    for (promise *p = w->promises, *next; p; p = next) {
        next = p->next;
        drop_promise(w, p);
    }
    for (writer *next; w->writers; w->writers = next) {
        next = w->writers->next;
        free(w->writers);
    }
    free(w);
}

static writer **find_writer(watch *w, duckdb_connection con) {
    writer **link = &w->writers;
    while (*link && (*link)->con != con) link = &(*link)->next;
    return link;
}

static void mark(watch *w, duckdb_connection con, watch_kind kind, str table) {
    writer **link = find_writer(w, con);
    if (!*link && (*link = calloc(1, sizeof **link))) (*link)->con = con;
    size_t slot = slot_of(table);
    if (!*link)
        w->is_blind = true;
    else if (table.ptr)
        (*link)->marks[kind][slot / 64] |= UINT64_C(1) << slot % 64;
    else
        memset((*link)->marks[kind], 0xFF, sizeof(*link)->marks[kind]);
}

/* Whether the table has had no mark since then, but for those that `except` holds now. */
static bool is_quiet(const watch *w, watch_kind kind, str table, uint64_t since, duckdb_connection except) {
    size_t first = table.ptr ? slot_of(table) : 0, end = table.ptr ? first + 1 : SLOTS;
    for (size_t slot = first; slot < end; slot++) {
        if (w->settled_at[kind][slot] > since) return false;
        for (const writer *other = w->writers; other; other = other->next)
            if (other->con != except && other->marks[kind][slot / 64] >> slot % 64 & 1) return false;
    }
    return !w->is_blind;
}

void watch_mark(watch *w, duckdb_connection con, watch_kind kind, str table) {
    pthread_mutex_lock(&w->lock);
    mark(w, con, kind, table);
    if (kind == WATCH_CHANGE) mark(w, con, WATCH_SHAPE, STR(""));
    pthread_mutex_unlock(&w->lock);
}

void watch_mark_rows(watch *w, duckdb_connection con, str table) {
    pthread_mutex_lock(&w->lock);
    mark(w, con, WATCH_CHANGE, table);
    pthread_mutex_unlock(&w->lock);
}

bool watch_shapes_hold(watch *w, uint64_t since) {
    pthread_mutex_lock(&w->lock);
    bool hold = is_quiet(w, WATCH_SHAPE, STR(""), since, NULL);
    pthread_mutex_unlock(&w->lock);
    return hold;
}

bool watch_claim(watch *w, duckdb_connection con, watch_kind kind, str table, uint64_t since) {
    pthread_mutex_lock(&w->lock);
    bool is_free = is_quiet(w, kind == WATCH_MOVE ? WATCH_UPDATE : WATCH_MOVE, table, since, con);
    if (is_free) mark(w, con, kind, table);
    pthread_mutex_unlock(&w->lock);
    return is_free;
}

static bool stands(const watch *w, const promise *p) {
    const watch_voucher *v = &p->voucher;
    return is_quiet(w, WATCH_CHANGE, v->table.name, p->since, NULL) &&
           is_quiet(w, WATCH_CHANGE, v->projection, p->since, NULL) &&
           is_quiet(w, WATCH_CHANGE, v->storage, p->since, NULL);
}

void watch_settle(watch *w, duckdb_connection con) {
    pthread_mutex_lock(&w->lock);
    writer **link = find_writer(w, con), *done = *link;
    if (done) {
        uint64_t now = ++w->clock;
        *link = done->next;
        for (size_t kind = 0; kind < WATCH_KINDS; kind++)
            for (size_t word = 0; word < WORDS; word++)
                for (uint64_t bits = done->marks[kind][word]; bits; bits &= bits - 1)
                    w->settled_at[kind][word * 64 + (size_t)__builtin_ctzll(bits)] = now;
    }
    for (promise *p = w->promises, *next; p; p = next) {
        next = p->next;
        if (p->maker ? p->maker == con : done && !stands(w, p)) drop_promise(w, p);
    }
    pthread_mutex_unlock(&w->lock);
    free(done);
}

static watch_voucher copy_voucher(arena *a, const watch_voucher *v) {
    return (watch_voucher){
        {arena_copy(a, v->table.catalog), arena_copy(a, v->table.schema), arena_copy(a, v->table.name)},
        arena_copy(a, v->projection),
        arena_copy(a, v->storage),
        arena_copy(a, v->groups),
        arena_copy(a, v->measures)};
}

void watch_offer(watch *w, duckdb_connection con, const watch_voucher *voucher, uint64_t since) {
    promise *made = voucher->groups.len ? calloc(1, sizeof *made) : NULL;
    pthread_mutex_lock(&w->lock);
    for (promise *p = w->promises, *next; p; p = next) {
        next = p->next;
        if (table_is_same(&p->voucher.table, &voucher->table)) drop_promise(w, p);
    }
    if (made) {
        *made = (promise){.maker = con, .since = since, .next = w->promises};
        made->voucher = copy_voucher(&made->memory, voucher);
        w->promises = made;
        if (made->memory.failed) drop_promise(w, made);
    }
    pthread_mutex_unlock(&w->lock);
}

void watch_confirm(watch *w, duckdb_connection con) {
    pthread_mutex_lock(&w->lock);
    for (promise *p = w->promises; p; p = p->next) {
        if (p->maker != con) continue;
        p->maker = NULL;
        p->ready_at = ++w->clock; /* which is unique, and so serves as the ticket */
    }
    pthread_mutex_unlock(&w->lock);
}

size_t watch_find(watch *w, str table, uint64_t since, arena *a, watch_ticket **out) {
    buf found = {0};
    pthread_mutex_lock(&w->lock);
    for (const promise *p = w->promises; p; p = p->next) {
        if (p->maker || p->ready_at > since || (table.ptr && !str_equal_fold(p->voucher.table.name, table)) ||
            !stands(w, p))
            continue;
        watch_ticket ticket = {copy_voucher(a, &p->voucher), p->ready_at};
        buf_write(&found, &ticket, sizeof ticket);
    }
    pthread_mutex_unlock(&w->lock);
    *out = (watch_ticket *)(void *)arena_copy(a, buf_str(&found)).ptr;
    size_t count = a->failed ? 0 : BUF_COUNT(found, watch_ticket);
    buf_free(&found);
    return count;
}

bool watch_still_stands(watch *w, uint64_t ticket) {
    pthread_mutex_lock(&w->lock);
    const promise *p = w->promises;
    while (p && p->ready_at != ticket) p = p->next;
    bool is_good = p && stands(w, p);
    pthread_mutex_unlock(&w->lock);
    return is_good;
}
