/* node.c: a base transaction's fields come from /tx/ID/owner and /tx/ID/signature, as base64url. A data
 * item's come from their byte range of /raw/PARENT. A key is taken only if it hashes to its address. */
#include "gateway/arweave/node.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/lookup.h"

enum { CACHE_ENTRIES = 1 << 14, CONNECTIONS = 8, MOST_BYTES = 16 << 10 };
#define MISS_LIFETIME (30 * CLOCK_SECOND)

typedef struct {
    buf name, value; /* an empty value is a miss */
    int64_t expires;
} cache_entry;

struct trusted_node {
    str url;
    int64_t timeout;
    pthread_mutex_t lock;
    cache_entry cache[CACHE_ENTRIES];
};

typedef struct fetch {
    str name; /* the kind, and the address or the id */
    row_text kind;
    const arweave_row *row;
    CURL *request;
    buf body;
    str value;
    struct fetch *next;
} fetch;

smew_status node_open(const char *url, unsigned timeout_ms, trusted_node **out, smew_error *err) {
    if ((strncmp(url, "http://", 7) != 0 && strncmp(url, "https://", 8) != 0) || strpbrk(url, "?# "))
        return err_set(err, SMEW_INVALID, -1,
                       "the trusted node must be an http:// or https:// URL with no query");
    trusted_node *node = *out = curl_global_init(CURL_GLOBAL_DEFAULT) ? NULL : calloc(1, sizeof *node);
    if (!node) return err_no_memory(err);
    node->url = str_of(url);
    node->url.len -= url[node->url.len - 1] == '/';
    node->timeout = timeout_ms * CLOCK_MILLISECOND;
    return SMEW_OK;
}

void node_close(trusted_node *node) {
    if (!node) return;
    for (size_t i = 0; i < CACHE_ENTRIES; i++) {
        buf_free(&node->cache[i].name);
        buf_free(&node->cache[i].value);
    }
    free(node);
    curl_global_cleanup();
}

static cache_entry *entry_for(trusted_node *node, str name) {
    return &node->cache[hash_text(hash_seed(), name) % CACHE_ENTRIES];
}

static bool recall(trusted_node *node, fetch *f, arena *a) {
    cache_entry *entry = entry_for(node, f->name);
    pthread_mutex_lock(&node->lock);
    bool is_known =
        str_equal(buf_str(&entry->name), f->name) && (entry->value.len || clock_micros() < entry->expires);
    if (is_known) f->value = arena_copy(a, buf_str(&entry->value));
    pthread_mutex_unlock(&node->lock);
    return is_known;
}

static void remember(trusted_node *node, const fetch *f) {
    cache_entry *entry = entry_for(node, f->name);
    pthread_mutex_lock(&node->lock);
    entry->name.len = entry->value.len = 0;
    buf_append(&entry->name, f->name);
    buf_append(&entry->value, f->value);
    entry->expires = clock_micros() + MISS_LIFETIME;
    pthread_mutex_unlock(&node->lock);
}

static size_t receive(char *bytes, size_t size, size_t count, void *context) {
    buf *body = context;
    if (body->len + size * count > MOST_BYTES) return 0;
    buf_write(body, bytes, size * count);
    return size * count;
}

static int64_t offset_of(const fetch *f) {
    return f->row->numbers[f->kind == ROW_SIGNATURE ? ROW_SIGNATURE_OFFSET : ROW_OWNER_OFFSET];
}
static int64_t size_of(const fetch *f) {
    return f->row->numbers[f->kind == ROW_SIGNATURE ? ROW_SIGNATURE_SIZE : ROW_OWNER_SIZE];
}

static bool can_fetch(const fetch *f) {
    return !f->row->numbers[ROW_IS_ITEM] ||
           (f->row->texts[ROW_PARENT].len && offset_of(f) >= 0 && offset_of(f) < INT64_MAX / 2 &&
            size_of(f) > 0 && size_of(f) <= MOST_BYTES);
}

static bool start(const trusted_node *node, CURLM *all, fetch *f) {
    bool is_item = f->row->numbers[ROW_IS_ITEM];
    buf url = {0};
    char range[48];
    snprintf(range, sizeof range, "%" PRId64 "-%" PRId64, offset_of(f), offset_of(f) + size_of(f) - 1);
    buf_printf(&url, "%.*s/%s/", STR_ARG(node->url), is_item ? "raw" : "tx");
    base64_encode_url(&url, f->row->texts[is_item ? ROW_PARENT : ROW_ID]);
    if (!is_item) buf_append(&url, f->kind == ROW_SIGNATURE ? STR("/signature") : STR("/owner"));
    CURL *request = f->request = curl_easy_init();
    bool failed =
        !request || curl_easy_setopt(request, CURLOPT_URL, buf_cstr(&url)) ||
        curl_easy_setopt(request, CURLOPT_RANGE, is_item ? range : NULL) ||
        curl_easy_setopt(request, CURLOPT_NOSIGNAL, 1L) || curl_easy_setopt(request, CURLOPT_PRIVATE, f) ||
        curl_easy_setopt(request, CURLOPT_WRITEFUNCTION, receive) ||
        curl_easy_setopt(request, CURLOPT_WRITEDATA, &f->body) || curl_multi_add_handle(all, request);
    buf_free(&url);
    return !failed;
}

static void accept_reply(fetch *f, arena *a) {
    long status = 0;
    curl_easy_getinfo(f->request, CURLINFO_RESPONSE_CODE, &status);
    buf value = {0};
    bool is_valid = f->row->numbers[ROW_IS_ITEM] ? status == 206 && (int64_t)f->body.len == size_of(f)
                                                 : status == 200 && base64_decode(&value, buf_str(&f->body));
    str bytes = buf_str(f->row->numbers[ROW_IS_ITEM] ? &f->body : &value);
    uint8_t address[SHA256_DIGEST_LENGTH];
    if (is_valid && f->kind == ROW_OWNER_KEY)
        is_valid =
            str_equal((str){(char *)SHA256((const uint8_t *)bytes.ptr, bytes.len, address), sizeof address},
                      f->row->texts[ROW_OWNER_ADDRESS]);
    if (is_valid) f->value = arena_copy(a, bytes);
    buf_free(&value);
}

static void end(trusted_node *node, CURLM *all, fetch *f) {
    remember(node, f);
    curl_multi_remove_handle(all, f->request);
    curl_easy_cleanup(f->request);
    f->request = NULL;
    buf_free(&f->body);
}

static void run(trusted_node *node, fetch *first, arena *a) {
    CURLM *all = curl_multi_init();
    int64_t deadline = clock_micros() + node->timeout;
    fetch *waiting = first;
    for (int active = 0, ignored; all && (active || waiting) && clock_micros() < deadline;) {
        for (; waiting && active < CONNECTIONS; waiting = waiting->next) active += start(node, all, waiting);
        int left = (int)((deadline - clock_micros()) / CLOCK_MILLISECOND);
        if (curl_multi_poll(all, NULL, 0, left > 0 ? left : 0, NULL) || curl_multi_perform(all, &ignored))
            break;
        for (CURLMsg *done; (done = curl_multi_info_read(all, &ignored)); active--) {
            fetch *f;
            curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, (char **)&f);
            if (done->data.result == CURLE_OK) accept_reply(f, a);
            end(node, all, f);
        }
    }
    for (fetch *f = first; f != waiting; f = f->next)
        if (f->request) end(node, all, f);
    curl_multi_cleanup(all);
}

/* Rows of one owner share a fetch. NULL if there is nothing to fetch. */
static fetch *plan(trusted_node *node, lookup *known, fetch ***last, fetch wanted, arena *a) {
    buf name = {0};
    buf_put(&name, (char)wanted.kind);
    buf_append(&name, wanted.row->texts[wanted.kind == ROW_SIGNATURE ? ROW_ID : ROW_OWNER_ADDRESS]);
    wanted.name = buf_keep(&name, a);
    fetch *f = lookup_get(known, NULL, wanted.name);
    if (f) return f;
    bool is_cached = recall(node, &wanted, a);
    if ((!is_cached && !can_fetch(&wanted)) || !(f = arena_raw(a, 1, sizeof *f)) ||
        !lookup_add(known, NULL, wanted.name, f))
        return NULL;
    *f = wanted;
    if (is_cached) return f;
    **last = f;
    *last = &f->next;
    return f;
}

void node_fill(trusted_node *node, const arweave_query *q, arweave_row *rows, size_t count, arena *a) {
    static const row_text kinds[2] = {ROW_OWNER_KEY, ROW_SIGNATURE};
    fetch **planned = arena_alloc(a, 2 * count, sizeof *planned), *queue = NULL, **last = &queue;
    lookup known = {0};
    for (size_t i = 0; planned && i < 2 * count; i++) {
        fetch wanted = {.kind = kinds[i % 2], .row = &rows[i / 2]};
        if (query_wants(q, wanted.kind) && !wanted.row->texts[wanted.kind].len)
            planned[i] = plan(node, &known, &last, wanted, a);
    }
    if (queue) run(node, queue, a);
    for (size_t i = 0; planned && i < 2 * count; i++)
        if (planned[i]) rows[i / 2].texts[kinds[i % 2]] = planned[i]->value;
    lookup_free(&known);
}
