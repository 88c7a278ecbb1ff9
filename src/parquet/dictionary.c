#include "parquet/dictionary.h"

#include <math.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "parquet/bits.h"

bool dictionary_reset(dictionary *d, uint32_t max_count) {
    size_t slot_count = (size_t)2 << bits_needed(max_count);
    if (!buf_reserve(&d->slots, slot_count * sizeof(uint32_t))) return false;
    if (!buf_reserve(&d->entries, max_count * sizeof(str))) return false;
    memset(d->slots.ptr, 0, slot_count * sizeof(uint32_t));
    d->mask = slot_count - 1;
    d->max_count = max_count;
    d->count = 0;
    d->text_bytes = 0;
    /* An address differs from run to run, so input cannot be made to collide. The file does not depend
     * on it. */
    d->seed = (uintptr_t)d->slots.ptr;
    return true;
}

bool dictionary_add_words(dictionary *d, const int64_t *words, size_t count, uint32_t *numbers) {
    uint32_t *slots = BUF_ITEMS(d->slots, uint32_t);
    int64_t *entries = BUF_ITEMS(d->entries, int64_t);
    for (size_t i = 0; i < count; i++) {
        int64_t word = words[i];
        if (i >= 2 && ((word ^ words[i - 1]) | (word ^ words[i - 2])) == 0) { /* likely a long run */
            uint32_t number = numbers[i - 1];
            for (; i < count && words[i] == word; i++) numbers[i] = number;
            if (i == count) break;
            word = words[i];
        }
        size_t at = XXH3_64bits_withSeed(&word, sizeof word, d->seed) & d->mask;
        while (slots[at] && entries[slots[at] - 1] != word) at = (at + 1) & d->mask;
        if (!slots[at]) {
            if (d->count == d->max_count) return false;
            entries[d->count++] = word;
            slots[at] = d->count;
        }
        numbers[i] = slots[at] - 1;
    }
    return true;
}

bool dictionary_add_texts(dictionary *d, const str *texts, size_t count, uint32_t *numbers) {
    uint32_t *slots = BUF_ITEMS(d->slots, uint32_t);
    str *entries = BUF_ITEMS(d->entries, str);
    for (size_t i = 0; i < count; i++) {
        str text = texts[i];
        size_t at = XXH3_64bits_withSeed(text.ptr, text.len, d->seed) & d->mask;
        while (slots[at] && !str_equal(entries[slots[at] - 1], text)) at = (at + 1) & d->mask;
        if (!slots[at]) {
            if (d->count == d->max_count) return false;
            entries[d->count++] = text;
            d->text_bytes += text.len;
            slots[at] = d->count;
        }
        numbers[i] = slots[at] - 1;
    }
    return true;
}

/* Compares with the distinct values expected in `seen` draws from max_count equally likely ones. */
bool dictionary_grows_too_fast(const dictionary *d, size_t seen) {
    double pool = d->max_count;
    return d->count > ceil(-pool * expm1(-(double)seen / pool));
}

void dictionary_free(dictionary *d) {
    buf_free(&d->entries);
    buf_free(&d->slots);
}
