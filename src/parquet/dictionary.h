/* dictionary.h: numbers the distinct values of a column chunk in the order that they first appear.
 * It holds either 64-bit words or borrowed texts. A zeroed dictionary is ready for dictionary_reset. */
#pragma once
#include "base/buf.h"

typedef struct {
    buf entries; /* int64_t or str */
    uint32_t count, max_count;
    size_t text_bytes;
    buf slots; /* open addressing: an entry's number plus one, or 0 */
    size_t mask;
    uint64_t seed;
} dictionary;

/* Empties it, at a cost that follows `max_count`. False if memory runs out. */
bool dictionary_reset(dictionary *d, uint32_t max_count);

/* Gives each value's number. False as soon as there would be more than max_count entries. */
bool dictionary_add_words(dictionary *d, const int64_t *words, size_t count, uint32_t *numbers);
bool dictionary_add_texts(dictionary *d, const str *texts, size_t count, uint32_t *numbers);

/* Whether the entries that `seen` values have made suggest that the rest will not fit. */
bool dictionary_grows_too_fast(const dictionary *d, size_t seen);

void dictionary_free(dictionary *d);
