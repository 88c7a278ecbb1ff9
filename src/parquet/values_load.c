/* values_load.c: gathers a chunk's values and chooses their encoding.
 *
 * A dictionary is tried first, since it is the smallest for repeated values and the fastest to query.
 * It is given up as soon as the values prove too varied, which for most such chunks is after a sixteenth
 * of them. Integers then get differences, ids get their lengths apart from their bytes, and the rest is
 * PLAIN. */
#include <assert.h>

#include "parquet/values.h"

enum {
    DICTIONARY_MAX_ENTRIES = 1 << 18,
    DICTIONARY_MAX_BYTES = 8 << 20,
    /* For text that its pieces' codes show to be repeated, where the alternative has no bound. */
    LARGE_DICTIONARY_MAX_ENTRIES = 1 << 24,
    LARGE_DICTIONARY_MAX_BYTES = 1800 << 20,
    IDS_MIN_COUNT = 32,
    IDS_MAX_BYTES = 128
};

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
static size_t leaf_count(const values *v) { return BUF_COUNT(v->leaves, const column *); }
static const column *leaf_at(const values *v, size_t i) { return BUF_ITEMS(v->leaves, const column *)[i]; }

/* One try at a dictionary for the chunk. */
typedef struct {
    size_t done;  /* values that have an index */
    size_t trial; /* when to judge the dictionary's growth */
    size_t max_bytes;
} attempt;

/* `worthwhile` is the most entries with which a dictionary would pay. The field may overrule it. */
static bool attempt_start(values *v, attempt *a, size_t worthwhile, size_t max_entries) {
    *a = (attempt){.trial = v->count / 16 + 128, .max_bytes = DICTIONARY_MAX_BYTES};
    if (v->field->dictionary == PARQUET_DICTIONARY_NEVER) return false;
    if (v->field->dictionary == PARQUET_DICTIONARY_ALWAYS) {
        worthwhile = v->count;
        a->trial = SIZE_MAX;
    }
    max_entries = smaller(worthwhile, max_entries);
    return max_entries && buf_reserve(&v->indices, v->count * sizeof(uint32_t)) &&
           dictionary_reset(&v->dictionary, (uint32_t)max_entries);
}

/* Counts values that have been added, and says whether to go on. */
static bool attempt_advance(const values *v, attempt *a, size_t count) {
    a->done += count;
    if (v->dictionary.text_bytes > a->max_bytes) return false;
    if (a->done < a->trial || a->done == v->count) return true;
    a->trial = SIZE_MAX;
    return !dictionary_grows_too_fast(&v->dictionary, a->done);
}

static bool index_array(values *v, attempt *a, values_array array) {
    for (size_t first = 0, count; first < array.count; first += count) {
        count = smaller(array.count - first, a->trial - a->done);
        uint32_t *indices = BUF_ITEMS(v->indices, uint32_t) + a->done;
        bool fits = array.words ? dictionary_add_words(&v->dictionary, array.words + first, count, indices)
                                : dictionary_add_texts(&v->dictionary, array.texts + first, count, indices);
        if (!fits || !attempt_advance(v, a, count)) return false;
    }
    return true;
}

/* Hashes each of the piece's texts once, however many values it stands for. */
static bool index_codes(values *v, attempt *a, const column *leaf) {
    if (!buf_reserve(&v->scratch, leaf->text_count * sizeof(uint32_t))) return false;
    uint32_t *entry_of_code = BUF_ITEMS(v->scratch, uint32_t);
    if (!dictionary_add_texts(&v->dictionary, leaf->texts, leaf->text_count, entry_of_code)) return false;
    uint32_t *indices = BUF_ITEMS(v->indices, uint32_t) + a->done;
    const uint32_t *codes = leaf->codes;
    for (size_t i = 0, count = leaf->count; i < count; i++) indices[i] = entry_of_code[codes[i]];
    return attempt_advance(v, a, leaf->count);
}

static void adopt_dictionary(values *v) {
    v->encoding = FORMAT_RLE_DICTIONARY;
    v->stored.count = v->dictionary.count;
    if (v->stored.words)
        v->stored.words = BUF_ITEMS(v->dictionary.entries, int64_t);
    else
        v->stored.texts = BUF_ITEMS(v->dictionary.entries, str);
}

/* For values that are already gathered in v->stored. */
static void try_dictionary(values *v, size_t max_entries) {
    attempt a;
    if (attempt_start(v, &a, max_entries, DICTIONARY_MAX_ENTRIES) && index_array(v, &a, v->stored))
        adopt_dictionary(v);
}

/* For text, which is read from the pieces and gathered only if this fails. */
static bool try_text_dictionary(values *v, attempt *a) {
    for (size_t i = 0; i < leaf_count(v); i++) {
        const column *leaf = leaf_at(v, i);
        values_array texts = {.texts = leaf->texts, .count = leaf->count};
        if (!(leaf->codes ? index_codes(v, a, leaf) : index_array(v, a, texts))) return false;
    }
    adopt_dictionary(v);
    return true;
}

/* Whether writing out every value would take over twice the bytes that the pieces hold. */
static bool codes_save_much(const values *v) {
    uint64_t held = 0, written = 0;
    for (size_t i = 0; i < leaf_count(v); i++) {
        const column *leaf = leaf_at(v, i);
        for (uint32_t t = 0; t < leaf->text_count; t++) held += leaf->texts[t].len + sizeof(uint32_t);
        for (uint32_t t = 0; t < leaf->count; t++) written += column_text(leaf, t).len;
    }
    return written > 2 * held;
}

static bool index_texts(values *v) {
    if (v->field->dictionary == PARQUET_DICTIONARY_NEVER) return false;
    attempt a;
    if (attempt_start(v, &a, v->count / 2, DICTIONARY_MAX_ENTRIES) && try_text_dictionary(v, &a)) return true;
    size_t text_count = 0;
    for (size_t i = 0; i < leaf_count(v); i++) text_count += leaf_at(v, i)->text_count;
    if (text_count == v->count || !codes_save_much(v)) return false;
    if (!attempt_start(v, &a, text_count, LARGE_DICTIONARY_MAX_ENTRIES)) return false;
    a = (attempt){.trial = SIZE_MAX, .max_bytes = LARGE_DICTIONARY_MAX_BYTES};
    return try_text_dictionary(v, &a);
}

/* Texts of nearly one length tend to be ids and hashes. PLAIN would put the same length before each, and
 * zstd would spend most of its time matching those. Other text gains nothing from leaving PLAIN. */
static bool gather_texts(values *v) {
    if (!buf_reserve(&v->texts, v->count * sizeof(str))) return false;
    str *texts = BUF_ITEMS(v->texts, str);
    size_t shortest = SIZE_MAX, longest = 0;
    v->stored.texts = texts;
    for (size_t i = 0; i < leaf_count(v); i++) {
        const column leaf = *leaf_at(v, i);
        for (uint32_t t = 0; t < leaf.count; t++) {
            str text = *texts++ = column_text(&leaf, t);
            shortest = smaller(shortest, text.len);
            longest = text.len > longest ? text.len : longest;
        }
    }
    assert(!v->size || (shortest == v->size && longest == v->size));
    bool are_ids = longest <= IDS_MAX_BYTES && longest - shortest <= longest / 4;
    if (!v->size && v->count >= IDS_MIN_COUNT && (are_ids || v->field->has_short_texts))
        v->encoding = FORMAT_DELTA_BYTE_ARRAY;
    return true;
}

static smew_status load_texts(values *v, smew_error *err) {
    if (!index_texts(v) && !gather_texts(v)) return err_no_memory(err);
    v->bounds = values_bounds(v, v->stored);
    return SMEW_OK;
}

static smew_status load_decimals(values *v, smew_error *err) {
    const int128 ten_to_19 = UINT64_C(10000000000000000000), limit = ten_to_19 * ten_to_19;
    if (!buf_reserve(&v->words, v->count * sizeof(int128)) || !buf_reserve(&v->texts, v->count * sizeof(str)))
        return err_no_memory(err);
    uint64_t *halves = BUF_ITEMS(v->words, uint64_t);
    str *texts = BUF_ITEMS(v->texts, str);
    v->stored.texts = texts;
    for (size_t i = 0; i < leaf_count(v); i++) {
        const column *leaf = leaf_at(v, i);
        for (const int128 *value = leaf->decimals; value < leaf->decimals + leaf->count; value++) {
            if (*value <= -limit || *value >= limit)
                return err_set(err, SMEW_LIMIT, -1, "a decimal has more than %d digits",
                               FORMAT_DECIMAL_DIGITS);
            *texts++ = (str){(const char *)halves, sizeof(int128)};
            *halves++ = __builtin_bswap64((uint64_t)(*value >> 64));
            *halves++ = __builtin_bswap64((uint64_t)*value);
        }
    }
    try_dictionary(v, v->count / 2);
    v->bounds = values_bounds(v, v->stored);
    return SMEW_OK;
}

static bool gather_words(values *v) {
    if (!buf_reserve(&v->words, v->count * sizeof(int64_t))) return false;
    int64_t *words = BUF_ITEMS(v->words, int64_t);
    bool is_real = v->type == FORMAT_DOUBLE || v->type == FORMAT_FLOAT;
    v->stored.words = words;
    for (size_t i = 0; i < leaf_count(v); i++) {
        const column *leaf = leaf_at(v, i);
        const void *source = is_real ? (const void *)leaf->doubles : leaf->integers;
        memcpy(words, source, leaf->count * sizeof(int64_t));
        words += leaf->count;
    }
    return true;
}

static int64_t bits_as_float(int64_t bits_of_double) {
    double value;
    memcpy(&value, &bits_of_double, sizeof value);
    uint32_t bits;
    memcpy(&bits, &(float){(float)value}, sizeof bits);
    return bits;
}

static smew_status load_reals(values *v, smew_error *err) {
    if (!gather_words(v)) return err_no_memory(err);
    int64_t *words = BUF_ITEMS(v->words, int64_t);
    if (v->type == FORMAT_FLOAT)
        for (size_t i = 0, count = v->count; i < count; i++) words[i] = bits_as_float(words[i]);
    try_dictionary(v, v->count / 2);
    v->bounds = values_bounds(v, v->stored);
    return SMEW_OK;
}

/* Leaves each word as its 32 bits read with a sign. False if one does not fit them. */
static bool narrow_words(values *v) {
    uint64_t least = v->field->kind == PARQUET_UINT32 ? 0 : (uint64_t)INT32_MIN, lost = 0;
    for (int64_t *word = BUF_ITEMS(v->words, int64_t), *end = word + v->count; word < end; word++) {
        lost |= ((uint64_t)*word - least) >> 32;
        *word = (int32_t)*word;
    }
    return !lost;
}

static uint64_t range_of(const values *v) {
    uint64_t min = 0, max = 0;
    memcpy(&min, v->bounds.min.bytes, v->size);
    memcpy(&max, v->bounds.max.bytes, v->size);
    return v->type == FORMAT_INT32 ? (uint32_t)(max - min) : max - min;
}

static smew_status load_integers(values *v, smew_error *err) {
    if (!gather_words(v)) return err_no_memory(err);
    if (v->type == FORMAT_INT32 && !narrow_words(v))
        return err_set(err, SMEW_LIMIT, -1, "%s for Parquet's 32 bits",
                       v->field->kind == PARQUET_TYPED ? "a date is too far from 1970"
                                                       : "a number is too large");
    bool is_asked = v->field->dictionary == PARQUET_DICTIONARY_ALWAYS && v->type != FORMAT_BOOLEAN;
    if (is_asked) try_dictionary(v, v->count);
    v->bounds = values_bounds(v, v->stored);
    if (v->type == FORMAT_BOOLEAN || v->encoding == FORMAT_RLE_DICTIONARY) return SMEW_OK;

    /* Differences are small already, so a dictionary must be much smaller than the values, and, unless
     * it is tiny, than their range. */
    v->encoding = FORMAT_DELTA_BINARY_PACKED;
    if (!is_asked) try_dictionary(v, smaller(v->count / 8, range_of(v) / 8 + 256));
    return SMEW_OK;
}

smew_status values_load(values *v, const parquet_leaf *stored, const column *pieces, size_t piece_count,
                        smew_error *err) {
    v->count = v->leaves.len = 0;
    for (size_t i = 0; i < piece_count; i++) {
        const column *leaf = levels_leaf(&stored->path, &pieces[i]);
        if (leaf->count) buf_write(&v->leaves, &leaf, sizeof leaf);
        v->count += leaf->count;
    }
    v->field = stored->field;
    v->type = format_type_of(v->field);
    v->size = format_size_of(v->field);
    v->encoding = FORMAT_PLAIN;
    v->stored = (values_array){.count = v->count};
    v->bounds.known = false;
    if (v->leaves.failed) return err_no_memory(err);
    if (!v->count) return SMEW_OK;
    switch (v->type) {
    case FORMAT_BYTE_ARRAY: return load_texts(v, err);
    case FORMAT_FIXED_LEN_BYTE_ARRAY:
        return (v->field->kind == PARQUET_TYPED ? load_decimals : load_texts)(v, err);
    case FORMAT_FLOAT:
    case FORMAT_DOUBLE: return load_reals(v, err);
    default: return load_integers(v, err);
    }
}

void values_free(values *v) {
    dictionary_free(&v->dictionary);
    buf_free(&v->leaves);
    buf_free(&v->indices);
    buf_free(&v->words);
    buf_free(&v->texts);
    buf_free(&v->scratch);
}
