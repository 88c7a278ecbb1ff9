/* bloom.c: the high half of a value's XXH64 picks a block of eight words, and the low half one bit in each.
 */
#include "parquet/bloom.h"

#include <xxhash.h>

enum { BLOCK_WORDS = 8, BLOCK_BYTES = 32, MAX_BYTES = 128 << 20 };
enum { BITS_PER_VALUE = 11 };  /* 1% needs 10.5 */
enum { MAX_PERCENT_SET = 51 }; /* what that many bits a value come to */

bool bloom_start(buf *bits, size_t count) {
    size_t size = BLOCK_BYTES;
    while (size < MAX_BYTES && 8 * size < count * BITS_PER_VALUE) size *= 2;
    bits->len = 0;
    if (!buf_reserve(bits, size)) return false;
    memset(bits->ptr, 0, size);
    bits->len = size;
    return true;
}

void bloom_add(buf *bits, const void *value, size_t size) {
    static const uint32_t salts[BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    uint64_t hash = XXH64(value, size, 0);
    uint32_t *block =
        BUF_ITEMS(*bits, uint32_t) + ((hash >> 32) * (bits->len / BLOCK_BYTES) >> 32) * BLOCK_WORDS;
    for (size_t i = 0; i < BLOCK_WORDS; i++) block[i] |= UINT32_C(1) << ((uint32_t)hash * salts[i] >> 27);
}

/* Word `i` of the filter with half the blocks, each of which takes the values of two neighbours. */
static uint32_t folded_word(const uint32_t *words, size_t i) {
    size_t at = 2 * i - i % BLOCK_WORDS;
    return words[at] | words[at + BLOCK_WORDS];
}

void bloom_shrink(buf *bits) {
    uint32_t *words = BUF_ITEMS(*bits, uint32_t);
    for (; bits->len > BLOCK_BYTES; bits->len /= 2) {
        size_t count = BUF_COUNT(*bits, uint32_t) / 2, set = 0;
        for (size_t i = 0; i < count; i++) set += (size_t)__builtin_popcount(folded_word(words, i));
        if (100 * set > MAX_PERCENT_SET * 32 * count) return;
        for (size_t i = 0; i < count; i++) words[i] = folded_word(words, i);
    }
}
