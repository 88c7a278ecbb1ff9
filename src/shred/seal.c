/* seal.c: packs a builder's lanes into the layout of batch.h while they are still in the cache. Repeated
 * text is coded here, so that the writers hash or copy each distinct text once. */
#include "base/hash.h"
#include "shred/builder.h"
#include "shred/instant.h"

/* Text is coded while that pays. Past this size it is coded regardless, since a large outer value that
 * explode repeats on every row must not be copied for each. */
enum { UNCODED_TEXT_BYTES = 16 << 20 };

/* A lane's texts lie a record apart in the input, which is too far for the processor to foresee. */
enum { PREFETCH_DISTANCE = 12 };

typedef struct {
    shred_builder *builder;
    buf *out;
    uint64_t seed;
} sealer;

typedef struct {
    int64_t least, most;
} range;

static void align(buf *out) { buf_push(out, -out->len & 7); }
static void put_count(buf *out, uint64_t count) { buf_write(out, &count, sizeof count); }

typedef enum { PACK_INTEGERS, PACK_SIZES, PACK_ROWS } pack_source;

static inline int64_t item(const builder_entry *entries, size_t i, pack_source source) {
    if (source == PACK_INTEGERS) return entries[i].integer;
    return source == PACK_SIZES ? entries[i].size : (int64_t)entries[i].row - (int64_t)i;
}

static inline __attribute__((always_inline)) void pack_range(buf *out, const builder_entry *entries,
                                                             size_t count, pack_source source, range r) {
    uint64_t least = (uint64_t)r.least, span = (uint64_t)r.most - least;
    batch_run run = {r.least, span > UINT32_MAX   ? 8
                              : span > UINT16_MAX ? 4
                              : span > UINT8_MAX  ? 2
                                                  : span > 0};
    if (!buf_reserve(out, sizeof run + count * run.width)) return;
    buf_write(out, &run, sizeof run);
    void *data = out->ptr + out->len;
#define PACK_AS(type)                                                                                        \
    for (size_t i = 0; i < count; i++) ((type *)data)[i] = (type)((uint64_t)item(entries, i, source) - least)
    if (run.width == 1) PACK_AS(uint8_t);
    if (run.width == 2) PACK_AS(uint16_t);
    if (run.width == 4) PACK_AS(uint32_t);
    if (run.width == 8) PACK_AS(uint64_t);
#undef PACK_AS
    out->len += count * run.width;
    align(out);
}

static inline __attribute__((always_inline)) range pack(buf *out, const builder_entry *entries, size_t count,
                                                        pack_source source) {
    range r = {0};
    if (count) r.least = r.most = item(entries, 0, source);
    for (size_t i = 1; i < count; i++) {
        int64_t value = item(entries, i, source);
        r.least = value < r.least ? value : r.least;
        r.most = value > r.most ? value : r.most;
    }
    pack_range(out, entries, count, source, r);
    return r;
}

static void pack_rows(buf *out, const builder_entry *entries, size_t count, bool may_repeat) {
    if (count && !may_repeat) /* then row - index never falls */
        pack_range(out, entries, count, PACK_ROWS,
                   (range){entries[0].row, item(entries, count - 1, PACK_ROWS)});
    else
        pack(out, entries, count, PACK_ROWS);
}

/* A text's first 16 bytes, with zeros after its end. For most texts that and the size decide equality. */
typedef struct {
    uint64_t words[2];
} text_head;

static inline text_head head_of(const builder_entry *text) {
    static const uint8_t ones_then_zeros[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                255, 255, 255, 255, 255, 255, 255, 255};
    const uint8_t *mask = ones_then_zeros + 16 - (text->size < 16 ? text->size : 16);
    return (text_head){
        {load_u64(text->text) & load_u64(mask), load_u64(text->text + 8) & load_u64(mask + 8)}};
}

/* Gives each text a code in its `row`, which has been written already, and gathers the distinct ones.
 * Returns their number, or `count` if coding is not worth it. */
static uint32_t code_texts(sealer *s, builder_entry *entries, uint32_t count, builder_entry **distinct_out) {
    size_t capacity = 16;
    while (capacity < 2 * (size_t)count) capacity *= 2;
    arena *memory = &s->builder->batch_memory;
    uint32_t *table = arena_alloc(memory, capacity, sizeof *table), found = 0;
    builder_entry *distinct = *distinct_out = arena_raw(memory, count, sizeof *distinct);
    text_head *heads = arena_raw(memory, count, sizeof *heads);
    if (memory->failed) return count;

    bool may_give_up = true;
    for (uint32_t i = 0; i < count; i++) {
        builder_entry *text = &entries[i];
        if (i + PREFETCH_DISTANCE < count) __builtin_prefetch(text[PREFETCH_DISTANCE].text);
        text_head head = head_of(text);
        uint64_t hash = hash_words(s->seed, head.words[0], head.words[1] + text->size);
        if (text->size > sizeof head) {
            if (i && text->text == text[-1].text && text->size == text[-1].size) {
                text->row = text[-1].row;
                continue;
            }
            hash += hash_text(s->seed, (str){text->text + sizeof head, text->size - sizeof head});
        }
        uint32_t *slot;
        for (; *(slot = &table[hash & (capacity - 1)]); hash++) {
            uint32_t code = *slot - 1;
            if (!((heads[code].words[0] ^ head.words[0]) | (heads[code].words[1] ^ head.words[1]) |
                  (distinct[code].size ^ text->size)) &&
                (text->size <= sizeof head || memcmp(distinct[code].text, text->text, text->size) == 0))
                break;
        }
        if (!*slot) {
            if (may_give_up && found > 64 + i - i / 4) {
                uint64_t bytes = 0;
                for (uint32_t j = 0; j < count; j++) bytes += entries[j].size;
                if (bytes <= UNCODED_TEXT_BYTES) return count;
                may_give_up = false;
            }
            heads[found] = head;
            distinct[found] = *text;
            *slot = ++found;
        }
        text->row = *slot - 1;
    }
    return found;
}

static void put_texts(sealer *s, builder_entry *entries, uint32_t count) {
    builder_entry *distinct = NULL;
    uint32_t found = count > 1 ? code_texts(s, entries, count, &distinct) : count;
    put_count(s->out, found);
    if (found < count) {
        for (uint32_t i = 0; i < count; i++) entries[i].size = entries[i].row;
        pack_range(s->out, entries, count, PACK_SIZES, (range){0, found - 1});
        entries = distinct;
    }
    pack(s->out, entries, found, PACK_SIZES);
    size_t bytes = 0;
    for (uint32_t i = 0; i < found; i++) bytes += entries[i].size;
    if (!buf_reserve(s->out, bytes + COLUMN_TEXT_PADDING)) return;
    char *p = s->out->ptr + s->out->len;
    for (uint32_t i = 0; i < found; p += entries[i++].size) {
        if (i + PREFETCH_DISTANCE < found) __builtin_prefetch(entries[i + PREFETCH_DISTANCE].text);
        if (entries[i].size <= COLUMN_TEXT_PADDING)
            memcpy(p, entries[i].text, COLUMN_TEXT_PADDING);
        else
            memcpy(p, entries[i].text, entries[i].size);
    }
    s->out->len += bytes;
    buf_push(s->out, COLUMN_TEXT_PADDING); /* zeros, which also end a number */
    align(s->out);
}

/* Returns whether the values are wide. */
static bool put_scalars(sealer *s, shred_kind kind, builder_entry *entries, uint32_t count) {
    if (kind_has_text(kind)) put_texts(s, entries, count);
    if (kind_has_text(kind) || kind_is_null(kind)) return false;
    range r = pack(s->out, entries, count, PACK_INTEGERS);
    if (kind == KIND_INTEGER) return !shred_exact_as_double(r.least) || !shred_exact_as_double(r.most);
    if (kind_is_timestamp(kind)) pack(s->out, entries, count, PACK_SIZES);
    if (kind == KIND_DATE) r = (range){r.least * INSTANT_MICROS_PER_DAY, r.most * INSTANT_MICROS_PER_DAY};
    return (kind == KIND_DATE || kind_is_timestamp(kind)) &&
           (!instant_fits_ns(r.least) || !instant_fits_ns(r.most));
}

static void put_lists(sealer *s, const builder_lane *lane, batch_lane *sealed) {
    pack(s->out, lane->entries, lane->count, PACK_SIZES);
    size_t slots = 0;
    for (uint32_t i = 0; i < lane->count; i++) slots += lane->entries[i].size;
    builder_entry *kept =
        slots < UINT32_MAX ? arena_raw(&s->builder->batch_memory, slots, sizeof *kept) : NULL;
    if (!kept) {
        s->builder->failed = true;
        return;
    }
    const shred_value *elements = BUF_ITEMS(s->builder->elements, shred_value);
    uint32_t count = 0, slot = 0;
    for (const builder_entry *list = lane->entries; list < lane->entries + lane->count; list++) {
        for (uint32_t i = 0; i < list->size; i++, slot++) {
            const shred_value *element = &elements[list->integer + i];
            kept[count] = (builder_entry){{element->integer}, element->size, slot};
            count += element->kind != KIND_NULL;
        }
    }
    if (count == 0) sealed->kind = KIND_EMPTY_LIST; /* only empty lists joined this lane */
    put_count(s->out, count);
    pack_rows(s->out, kept, count, false);
    sealed->is_wide = put_scalars(s, kind_of_elements(sealed->kind), kept, count);
}

/* Numbers the node after its ancestors, and lists it. */
static void list_node(shred_node *node, buf *nodes) {
    if (node->index || !node->parent) return;
    list_node(node->parent, nodes);
    buf_write(nodes, &node, sizeof node);
    node->index = (uint32_t)BUF_COUNT(*nodes, shred_node *);
}

/* Writes the directory, but for what put_scalars and put_lists find out about each lane. */
static void put_directory(shred_builder *b, buf *out) {
    builder_lane **lanes = BUF_ITEMS(b->lanes, builder_lane *);
    size_t start = out->len, lane_count = BUF_COUNT(b->lanes, builder_lane *);
    b->scratch.len = 0;
    for (size_t i = 0; i < lane_count; i++) list_node(lanes[i]->node, &b->scratch);
    shred_node **nodes = BUF_ITEMS(b->scratch, shred_node *);
    size_t node_count = BUF_COUNT(b->scratch, shred_node *);

    batch_header header = {
        .rows = b->rows, .node_count = (uint32_t)node_count + 1, .lane_count = (uint32_t)lane_count};
    buf_push(out, sizeof header + sizeof(batch_node));
    uint32_t key_offset = 0;
    for (size_t i = 0; i < node_count; key_offset += (uint32_t)nodes[i++]->key.len) {
        batch_node node = {nodes[i]->parent->index, key_offset, (uint32_t)nodes[i]->key.len,
                           nodes[i] == b->bare};
        buf_write(out, &node, sizeof node);
    }
    for (size_t i = 0; i < lane_count; i++) {
        batch_lane lane = {.node = lanes[i]->node->index, .count = lanes[i]->count, .kind = lanes[i]->kind};
        buf_write(out, &lane, sizeof lane);
    }
    for (size_t i = 0; i < node_count; i++) {
        buf_append(out, nodes[i]->key);
        nodes[i]->index = 0;
    }
    align(out);
    header.directory_size = out->len - start;
    if (!out->failed) memcpy(out->ptr + start, &header, sizeof header);
}

static bool has_failed(shred_builder *b, const buf *out) { return builder_has_failed(b) || out->failed; }

smew_status builder_seal(shred_builder *b, buf *out, smew_error *err) {
    sealer s = {b, out, hash_seed()};
    size_t start = out->len;
    if (!has_failed(b, out)) put_directory(b, out);
    buf_append(out, buf_str(&b->order));
    align(out);
    for (size_t i = 0; i < BUF_COUNT(b->lanes, builder_lane *) && !has_failed(b, out); i++) {
        builder_lane *lane = BUF_ITEMS(b->lanes, builder_lane *)[i];
        size_t at = (size_t)((const char *)&batch_lanes((void *)(out->ptr + start))[i] - out->ptr);
        batch_lane sealed = *(batch_lane *)(void *)(out->ptr + at);
        sealed.offset = out->len - start;
        pack_rows(out, lane->entries, lane->count, lane->kind == KIND_DISPLACED);
        if (kind_has_elements(lane->kind))
            put_lists(&s, lane, &sealed);
        else
            sealed.is_wide = put_scalars(&s, lane->kind, lane->entries, lane->count);
        memcpy(out->ptr + at, &sealed, sizeof sealed);
    }
    if (has_failed(b, out)) return err_no_memory(err);
    ((batch_header *)(void *)(out->ptr + start))->size = out->len - start;
    return SMEW_OK;
}
