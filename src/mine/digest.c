/* digest.c: BLAKE3 as its specification defines it, in the portable form: only lines that change a template
 * are hashed. Debian 12 has no library for it. */
#include "mine/digest.h"

#include <openssl/sha.h>

enum { BLOCK_BYTES = 64, CHUNK_BYTES = 1024, ROUNDS = 7 };
enum { CHUNK_START = 1, CHUNK_END = 2, PARENT = 4, ROOT = 8 };

static const uint32_t initial[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                    0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

static uint32_t rotate(uint32_t word, unsigned bits) { return word >> bits | word << (32 - bits); }

static void mix(uint32_t *state, const uint8_t lanes[4], const uint32_t message[2]) {
    static const uint8_t rotations[2][2] = {{16, 12}, {8, 7}};
    uint32_t *a = state + lanes[0], *b = state + lanes[1], *c = state + lanes[2], *d = state + lanes[3];
    for (size_t half = 0; half < 2; half++) {
        *a += *b + message[half];
        *d = rotate(*d ^ *a, rotations[half][0]);
        *c += *d;
        *b = rotate(*b ^ *c, rotations[half][1]);
    }
}

static void compress(uint32_t chain[8], str block, uint64_t counter, uint32_t flags) {
    static const uint8_t lanes[8][4] = {{0, 4, 8, 12},  {1, 5, 9, 13},  {2, 6, 10, 14}, {3, 7, 11, 15},
                                        {0, 5, 10, 15}, {1, 6, 11, 12}, {2, 7, 8, 13},  {3, 4, 9, 14}};
    static const uint8_t order[16] = {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8};
    uint32_t message[16] = {0}, before[16];
    uint32_t state[16] = {[12] = (uint32_t)counter, (uint32_t)(counter >> 32), (uint32_t)block.len, flags};
    if (block.len) memcpy(message, block.ptr, block.len);
    memcpy(state, chain, sizeof initial);
    memcpy(state + 8, initial, sizeof initial / 2);
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < 8; i++) mix(state, lanes[i], message + 2 * i);
        memcpy(before, message, sizeof before);
        for (size_t i = 0; i < 16; i++) message[i] = before[order[i]];
    }
    for (size_t i = 0; i < 8; i++) chain[i] = state[i] ^ state[i + 8];
}

/* The chaining value of the subtree over `bytes`, which start at chunk number `chunk`. */
static void subtree(str bytes, uint64_t chunk, uint32_t root, uint32_t chain[8]) {
    memcpy(chain, initial, sizeof initial);
    if (bytes.len <= CHUNK_BYTES) {
        uint32_t flags = CHUNK_START;
        for (; bytes.len > BLOCK_BYTES; bytes = str_skip(bytes, BLOCK_BYTES), flags = 0)
            compress(chain, (str){bytes.ptr, BLOCK_BYTES}, chunk, flags);
        compress(chain, bytes, chunk, flags | CHUNK_END | root);
        return;
    }
    size_t left = CHUNK_BYTES;
    while (2 * left < bytes.len) left *= 2;
    uint32_t children[16];
    subtree((str){bytes.ptr, left}, chunk, 0, children);
    subtree(str_skip(bytes, left), chunk + left / CHUNK_BYTES, 0, children + 8);
    compress(chain, (str){(const char *)children, sizeof children}, 0, PARENT | root);
}

void digest_blake3(str bytes, uint8_t out[DIGEST_BYTES]) {
    uint32_t chain[8];
    subtree(bytes, 0, ROOT, chain);
    memcpy(out, chain, DIGEST_BYTES);
}

void digest_sha256(str bytes, uint8_t out[DIGEST_BYTES]) {
    SHA256((const uint8_t *)bytes.ptr, bytes.len, out);
}
