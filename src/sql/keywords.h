/* keywords.h: finding a word among the keywords of all dialects, with one multiplication and, for most
 * words, one comparison. The table is filled before main runs and is never written again. */
#pragma once
#include "sql/dialect.h"
#include "sql/token.h"

typedef struct {
    uint64_t tail; /* the last 8 letters */
    const char *spelling;
    uint8_t length; /* 0 in an empty slot */
    uint16_t flags[SQL_DIALECT_COUNT];
    uint16_t id;
} sql_keyword;

enum { SQL_KEYWORD_BITS = 12, SQL_KEYWORD_SLOTS = 1 << SQL_KEYWORD_BITS };

/* Slots hold indexes, so that the part which most names touch is small. Index 0 is the empty entry. */
extern uint16_t sql_keyword_slots[SQL_KEYWORD_SLOTS];
extern sql_keyword sql_keywords[];

/* Clearing one bit gives a letter's upper case, and makes no two bytes of a word equal otherwise. */
#define SQL_FOLD_CASE 0xdfdfdfdfdfdfdfdf

/* The slot of a word, which holds 0 if it is no keyword. `tail` is its last 8 bytes, the last one lowest. */
static inline uint16_t *sql_keyword_slot(const char *word, size_t length, uint64_t tail) {
    tail &= SQL_FOLD_CASE;
    for (size_t slot = tail * 0x9e3779b97f4a7c15 >> (64 - SQL_KEYWORD_BITS);; slot++) {
        uint16_t *index = &sql_keyword_slots[slot % SQL_KEYWORD_SLOTS];
        if (!*index) return index;
        const sql_keyword *keyword = &sql_keywords[*index];
        if (keyword->tail != tail || keyword->length != length) continue;
        if (length <= 8 || str_equal_fold((str){word, length - 8}, (str){keyword->spelling, length - 8}))
            return index;
    }
}
