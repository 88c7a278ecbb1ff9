/* leaf.c: a leaf's stored state is, in little-endian order,
 *
 *   u8 layout (1) | u32 version | u32 length, route | u32 parts | for each: u8 types, lead, trail, length;
 * text */
#include "mine/leaf.h"

#include "base/hash.h"
#include "mine/words.h"

enum { STATE_LAYOUT = 1, PART_HEAD_BYTES = 4 };

static mine_leaf *leaf_alloc(arena *a, size_t count) {
    mine_leaf *leaf = arena_alloc(a, 1, sizeof *leaf + count * sizeof(leaf_part));
    if (leaf) leaf->count = count;
    return leaf;
}

mine_leaf *leaf_new(arena *a, const cut_field *fields, size_t count) {
    size_t bytes = 0;
    for (const cut_field *f = fields; f < fields + count; f++)
        bytes += f->tag == CUT_PLAIN ? f->text.len : (size_t)f->lead + f->trail;
    mine_leaf *leaf = leaf_alloc(a, count);
    char *text = arena_raw(a, bytes, 1);
    if (!leaf || !text) return NULL;
    leaf->version = 1;
    for (size_t i = 0; i < count; i++) {
        cut_field f = fields[i];
        bool is_fixed = f.tag == CUT_PLAIN;
        char *end = mempcpy(text, f.text.ptr, is_fixed ? f.text.len : f.lead);
        end = mempcpy(end, f.text.ptr + f.text.len - f.trail, f.trail);
        leaf->parts[i] =
            (leaf_part){str_between(text, end), f.lead, f.trail, is_fixed ? 0 : leaf_types_of(&f),
                        is_fixed && words_is_statement(f.text)};
        text = end;
    }
    return leaf;
}

leaf_likeness leaf_compare(const mine_leaf *leaf, cut_field *fields, bool is_thorough) {
    leaf_likeness like = {0};
    size_t free_words = 0;
    for (size_t i = 0; i < leaf->count; i++) {
        const leaf_part *part = &leaf->parts[i];
        cut_field *field = &fields[i];
        bool is_wildcard = part->types != 0, is_plain = field->tag == CUT_PLAIN;
        if (is_wildcard && !leaf_part_wraps(part, field->text)) return like;
        if (is_wildcard ? !is_plain || (part->types & LEAF_HOLDS_WORDS) : leaf_part_equals(part, field)) {
            like.matches++;
            like.equal += !is_wildcard;
            continue;
        }
        like.differing++;
        like.last_differing = i;
        if (words_is_value_place(fields, i)) {
            like.matches++;
            continue;
        }
        like.matches += is_wildcard;
        like.is_other_event = like.is_other_event || ++free_words > leaf_most_free_words(leaf->count) ||
                              part->is_statement || (is_plain && words_field_is_statement(field));
        if (like.is_other_event && like.differing > 1 && !is_thorough) return like;
    }
    like.can_hold = true;
    return like;
}

static uint8_t sketch_byte(str text) { return (uint8_t)(1 + hash_text(hash_seed(), text) % UINT8_MAX); }

void leaf_update_sketch(mine_leaf *leaf) {
    for (size_t i = 0; leaf->sketch && i < leaf->count && i < sizeof *leaf->sketch; i++) {
        const leaf_part *part = &leaf->parts[leaf->count - 1 - i];
        leaf->sketch->bytes[i] = part->types ? 0 : sketch_byte(part->text);
    }
}

leaf_sketch leaf_sketch_line(cut_field *fields, size_t count) {
    leaf_sketch sketch = {0};
    for (size_t i = 0; i < count && i < sizeof sketch; i++)
        if (!words_is_value_place(fields, count - 1 - i))
            sketch.bytes[i] = sketch_byte(fields[count - 1 - i].text);
    return sketch;
}

static void put_token(buf *out, str token, uint32_t *count) {
    if (!token.len) return;
    if ((*count)++) buf_put(out, ' ');
    buf_append(out, token);
}

void leaf_put_text(const mine_leaf *leaf, const cut_field *widened_by, buf *out, buf *positions) {
    uint32_t tokens = 0;
    for (size_t i = 0; i < leaf->count; i++) {
        const leaf_part *part = &leaf->parts[i];
        if (part->types) {
            put_token(out, (str){part->text.ptr, part->lead}, &tokens);
            put_token(out, STR("<*>"), &tokens);
            put_token(out, str_skip(part->text, part->lead), &tokens);
        } else if (widened_by && !leaf_part_equals(part, &widened_by[i])) {
            buf_write(positions, &tokens, sizeof tokens);
            put_token(out, STR("<*>"), &tokens);
        } else {
            put_token(out, part->text, &tokens);
        }
    }
}

bool mine_rebuild(buf *out, str template_text, const str *params, size_t param_count, const str *separators,
                  size_t separator_count) {
    size_t used_params = 0, used_separators = 0;
    for (bool more = template_text.len > 0; more;) {
        str token = str_take_until(&template_text, ' ', &more);
        if (str_equal(token, STR("<*>"))) {
            if (used_params == param_count) return false;
            token = params[used_params++];
        }
        if (used_separators == separator_count) return false;
        buf_append(out, separators[used_separators++]);
        buf_append(out, token);
    }
    if (used_params != param_count || used_separators + 1 != separator_count) return false;
    buf_append(out, separators[used_separators]);
    return true;
}

static void put_u32(buf *out, size_t value) {
    buf_write(out, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
}

void leaf_save(const mine_leaf *leaf, buf *state) {
    buf_put(state, STATE_LAYOUT);
    put_u32(state, leaf->version);
    put_u32(state, leaf->route.len);
    buf_append(state, leaf->route);
    put_u32(state, leaf->count);
    for (const leaf_part *part = leaf->parts; part < leaf->parts + leaf->count; part++) {
        buf_write(state, (uint8_t[]){part->types, part->lead, part->trail, (uint8_t)part->text.len},
                  PART_HEAD_BYTES);
        buf_append(state, part->text);
    }
}

static bool take(str *rest, size_t len, str *out) {
    if (len > rest->len) return false;
    *out = (str){rest->ptr, len};
    *rest = str_skip(*rest, len);
    return true;
}

mine_leaf *leaf_restore(arena *a, str state) {
    str rest = arena_copy(a, state), head, route, count;
    if (!rest.ptr || !take(&rest, 9, &head) || head.ptr[0] != STATE_LAYOUT) return NULL;
    if (!take(&rest, load_u32(head.ptr + 5), &route) || !take(&rest, 4, &count)) return NULL;
    if (load_u32(count.ptr) > rest.len / PART_HEAD_BYTES) return NULL;
    mine_leaf *leaf = leaf_alloc(a, load_u32(count.ptr));
    if (!leaf) return NULL;
    leaf->version = load_u32(head.ptr + 1);
    leaf->route = route;
    for (leaf_part *part = leaf->parts; part < leaf->parts + leaf->count; part++) {
        if (!take(&rest, PART_HEAD_BYTES, &head)) return NULL;
        *part = (leaf_part){
            .types = (uint8_t)head.ptr[0], .lead = (uint8_t)head.ptr[1], .trail = (uint8_t)head.ptr[2]};
        if (!take(&rest, (uint8_t)head.ptr[3], &part->text)) return NULL;
        if (part->types ? part->text.len != (size_t)part->lead + part->trail : !part->text.len) return NULL;
        part->is_statement = !part->types && words_is_statement(part->text);
    }
    return rest.len ? NULL : leaf;
}
