/* keywords.h: finding a word among the keywords of all dialects, with one multiplication and, for most
 * words, one comparison. The table is filled before main runs and is never written again. */
#pragma once
#include "sql/dialect.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's first byte is taken to be its lowest");

typedef struct {
    uint64_t head; /* the first 8 letters, in upper case */
    const char *spelling;
    uint32_t length;
    sql_token_tag tags[SQL_DIALECT_COUNT];
} sql_keyword;

enum { SQL_KEYWORD_BITS = 13, SQL_KEYWORD_SLOTS = 1 << SQL_KEYWORD_BITS };

/* Slots hold indexes, so that the part which most names touch is small. Index 0 stands for any name. */
extern uint16_t sql_keyword_slots[SQL_KEYWORD_SLOTS] __attribute__((visibility("hidden")));
extern sql_keyword sql_keywords[] __attribute__((visibility("hidden")));

/* Clearing one bit gives a letter's upper case, and makes no two bytes of a word equal otherwise. */
#define SQL_FOLD_CASE 0xdfdfdfdfdfdfdfdf

/* A word's first 8 bytes, padded with zeros. */
static inline uint64_t sql_word_head(const char *word, size_t length) {
    uint64_t head = 0;
    for (size_t i = 0; i < length && i < 8; i++) head |= (uint64_t)(unsigned char)word[i] << 8 * i;
    return head;
}

/* The slot of a word, which holds 0 if it is no keyword. */
static inline uint16_t *sql_keyword_slot(const char *word, size_t length, uint64_t head) {
    head &= SQL_FOLD_CASE;
    for (size_t slot = head * 0x9e3779b97f4a7c15 >> (64 - SQL_KEYWORD_BITS);;
         slot = (slot + 1) % SQL_KEYWORD_SLOTS) {
        uint16_t *index = &sql_keyword_slots[slot];
        const sql_keyword *keyword = &sql_keywords[*index];
        if (!*index) return index;
        if (keyword->head != head) continue;
        if (length < 8 || str_equal_fold((str){word, length}, (str){keyword->spelling, keyword->length}))
            return index;
    }
}
