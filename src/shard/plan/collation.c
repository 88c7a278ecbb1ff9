#include "shard/plan/collation.h"

#include <stdlib.h>

#include "base/codes.h"
#include "base/json_text.h"

enum {
    BEYOND = 0x10000, /* stands for all characters past the basic plane, which these collations weigh alike */
    CHARACTERS = BEYOND + 1,
    SURROGATES = 0xd800,
    AFTER_SURROGATES = 0xe000,
    LONGEST_MYSQL_RANKED = 1024 / 6 /* MySQL sorts by max_sort_length bytes of weights */
};

typedef struct collation_weights {
    str name;
    bool is_binary; /* a character's weight is its code, and there are no tables */
    bool is_padded;
    uint32_t space;
    uint32_t *starts; /* of each character's weights in `units` */
    uint16_t *twins;  /* the first character with the same weights */
    buf units;        /* uint16_t */
    struct collation_weights *next;
} collation_weights;

struct collation_cache {
    pthread_mutex_t lock;
    collation_weights *first;
};

static const collation_weights padded_codes = {.is_binary = true, .is_padded = true, .space = ' '};

/* ---- Which method is exact ---- */

static bool ends_with(str text, const char *end) {
    size_t length = strlen(end);
    return text.len >= length && str_equal_fold(str_skip(text, text.len - length), str_of(end));
}

static bool is_one_of(str text, const char *const *list) {
    while (*list && !str_equal_fold(text, str_of(*list))) list++;
    return *list;
}

static void choose_for_mysql(collator *c) {
    static const char *const simple[] = {
        "_general_ci", "_general_nopad_ci", "_unicode_ci", "_unicode_nopad_ci",
        "_swedish_ci", "_swedish_nopad_ci", "_bin",        NULL};
    const plan_collation *about = &c->about;
    str style = str_skip(about->name, str_starts_with(about->name, about->charset) ? about->charset.len : 0);
    bool is_unicode = str_starts_with(about->charset, STR("utf8")),
         is_binary = is_unicode && ends_with(style, "_bin"),
         is_bytewise = is_binary && !str_equal(style, STR("_bin")); /* which pads */
    bool is_simple = is_one_of(style, simple) &&
                     (is_unicode ? !str_starts_with(style, STR("_swedish"))
                                 : is_one_of(about->charset, (const char *const[]){"latin1", "ascii", NULL}));
    c->methods[COLLATE_TO_MATCH] = c->methods[COLLATE_TO_SORT] = is_bytewise ? COLLATE_BY_BYTES
                                                                 : is_simple ? COLLATE_BY_WEIGHTS
                                                                             : COLLATE_BY_RANKS;
    c->methods[COLLATE_FOR_LIKE] = is_binary   ? COLLATE_BY_BYTES
                                   : is_simple ? COLLATE_BY_WEIGHTS
                                               : COLLATE_NEVER;
    if (is_binary) c->weights = &padded_codes;
}

void collator_init(collator *c, const plan_collation *about) {
    static const char *const by_code[] = {"C", "POSIX", "C.UTF-8", "C.utf8", "ucs_basic", NULL};
    *c = (collator){.about = *about, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (about->is_unknown) {
        for (int purpose = 0; purpose < COLLATE_PURPOSES; purpose++) c->methods[purpose] = COLLATE_NEVER;
    } else if (about->dialect == SMEW_SQL_MYSQL && !about->type) {
        choose_for_mysql(c);
    } else if (about->type || about->is_nondeterministic) {
        c->methods[COLLATE_TO_MATCH] = c->methods[COLLATE_TO_SORT] = COLLATE_BY_RANKS;
        c->methods[COLLATE_FOR_LIKE] = COLLATE_NEVER;
    } else if (!is_one_of(about->locale, by_code)) {
        c->methods[COLLATE_TO_SORT] = COLLATE_BY_RANKS;
    }
}

void collator_free(collator *c) {
    lookup_free(&c->ranks);
    buf_free(&c->texts);
    arena_free(&c->memory);
}

/* Frees *sql. */
static smew_status ask(const collator *c, shard_client *client, shard_set preferred, sqlbuf *sql, arena *a,
                       shard_rows *out, smew_error *err) {
    shard_set able = c->about.backends;
    shard_link *link;
    smew_status rc = shard_take(client, shard_first(able & preferred ? able & preferred : able), &link, err);
    if (rc) return sqlbuf_free(sql), rc;
    rc = link_fetch(link, sql, a, out, err);
    shard_give_back(client, link);
    return rc;
}

static void put_mysql_collation(sqlbuf *sql, const plan_collation *about) {
    sqlbuf_raw(sql, " USING ");
    shard_put_name(sql, SMEW_SQL_MYSQL, about->charset);
    sqlbuf_raw(sql, ") COLLATE ");
    shard_put_name(sql, SMEW_SQL_MYSQL, about->name);
}

/* ---- Weights. They are written as UTF-8, which keeps their order and keeps keys of plain text short. ----
 */

/* DuckDB's text is valid UTF-8. */
static inline uint32_t take_code(const char **at) {
    uint32_t code = (unsigned char)*(*at)++;
    if (code < 0x80) return code;
    int following = code < 0xe0 ? 1 : code < 0xf0 ? 2 : 3;
    for (code &= 0x3fU >> following; following--;) code = code << 6 | (*(*at)++ & 0x3f);
    return code;
}

static bool is_surrogate(uint32_t code) { return code >= SURROGATES && code < AFTER_SURROGATES; }

/* Every character, each with a tab after it, whose weight no other has. A tab's own comes first. */
static void put_weights_query(sqlbuf *sql, const plan_collation *about) {
    buf all = {0};
    buf_put(&all, '\t');
    for (uint32_t code = 0; code < CHARACTERS && buf_reserve(&all, 5); code++) {
        if (code != '\t' && !is_surrogate(code))
            all.len = (size_t)(utf8_write(all.ptr + all.len, code) - all.ptr);
        buf_put(&all, '\t');
    }
    str texts[] = {buf_str(&all), STR(" ")};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        sqlbuf_trusted(sql, i ? STR("), WEIGHT_STRING(CONVERT(CONVERT(")
                              : STR("SELECT WEIGHT_STRING(CONVERT(CONVERT("));
        shard_put_bytes(sql, SMEW_SQL_MYSQL, texts[i]);
        sqlbuf_raw(sql, " USING utf8mb4)");
        put_mysql_collation(sql, about);
    }
    sqlbuf_raw(sql, "), CONVERT('a '");
    put_mysql_collation(sql, about);
    sqlbuf_raw(sql, " = 'a'");
    sql->text.failed |= all.failed;
    buf_free(&all);
}

static uint16_t unit_at(const char *at, size_t width) {
    return width == 1 ? (unsigned char)*at : (uint16_t)((unsigned char)at[0] << 8 | (unsigned char)at[1]);
}

static bool read_weights(collation_weights *w, const str *row) {
    size_t width = row[1].len;
    if (!width || width > 2 || row[0].len < width || row[0].len % width) return false;
    uint16_t tab = unit_at(row[0].ptr, width);
    uint32_t code = 0;
    for (size_t at = width; at < row[0].len && code < CHARACTERS; at += width) {
        uint16_t unit = unit_at(row[0].ptr + at, width);
        if (unit != tab || code == '\t') buf_write(&w->units, &unit, sizeof unit);
        if (unit == tab) w->starts[++code] = (uint32_t)BUF_COUNT(w->units, uint16_t);
    }
    w->space = unit_at(row[1].ptr, width);
    w->is_padded = str_equal(row[2], STR("1"));
    return code == CHARACTERS;
}

/* LIKE's own characters stand for no others. */
static bool find_twins(collation_weights *w) {
    lookup first = {0};
    bool fits = true;
    for (uint32_t code = 0; code < BEYOND && fits; code++) {
        str units = {w->units.ptr + w->starts[code] * sizeof(uint16_t),
                     (w->starts[code + 1] - w->starts[code]) * sizeof(uint16_t)};
        bool is_alone = code == '%' || code == '_' || code == '\\' || is_surrogate(code);
        const uint16_t *twin = is_alone ? NULL : lookup_get(&first, NULL, units);
        w->twins[code] = twin ? *twin : (uint16_t)code;
        fits = twin || is_alone || lookup_add(&first, NULL, units, &w->twins[code]);
    }
    lookup_free(&first);
    return fits;
}

static void free_weights(collation_weights *w) {
    if (!w) return;
    buf_free(&w->units);
    free((void *)w->name.ptr);
    free(w->starts);
    free(w->twins);
    free(w);
}

collation_cache *collation_cache_new(void) {
    collation_cache *cache = malloc(sizeof *cache);
    if (cache) *cache = (collation_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    return cache;
}

void collation_cache_free(void *cache) {
    for (collation_weights *w = cache ? ((collation_cache *)cache)->first : NULL, *next; w; w = next) {
        next = w->next;
        free_weights(w);
    }
    free(cache);
}

/* Keeps `added`, unless it is NULL or another thread was first. */
static const collation_weights *find_or_keep(collation_cache *cache, str name, collation_weights *added) {
    pthread_mutex_lock(&cache->lock);
    collation_weights **link = &cache->first;
    while (*link && !str_equal((*link)->name, name)) link = &(*link)->next;
    if (!*link) *link = added;
    const collation_weights *found = *link;
    pthread_mutex_unlock(&cache->lock);
    if (found != added) free_weights(added);
    return found;
}

smew_status collator_load_weights(collator *c, collation_cache *cache, shard_client *client,
                                  shard_set preferred, smew_error *err) {
    str name = c->about.name;
    if (c->methods[COLLATE_TO_SORT] != COLLATE_BY_WEIGHTS || c->weights ||
        (c->weights = find_or_keep(cache, name, NULL)))
        return SMEW_OK;
    collation_weights *w = calloc(1, sizeof *w);
    if (!w) return err_no_memory(err);
    w->name = (str){strndup(name.ptr, name.len), name.len};
    w->starts = calloc(CHARACTERS + 1, sizeof *w->starts);
    w->twins = calloc(BEYOND, sizeof *w->twins);
    if (!w->name.ptr || !w->starts || !w->twins) return free_weights(w), err_no_memory(err);
    arena scratch = {0};
    sqlbuf sql = {0};
    shard_rows answer;
    put_weights_query(&sql, &c->about);
    smew_status rc = ask(c, client, preferred, &sql, &scratch, &answer, err);
    if (!rc && (answer.rows != 1 || answer.columns != 3 || !read_weights(w, answer.cells)))
        rc = err_set(err, SMEW_INVALID, -1,
                     "the collation %.*s is not supported in a query over several shards", STR_ARG(name));
    if (!rc && (w->units.failed || !find_twins(w))) rc = err_no_memory(err);
    arena_free(&scratch);
    if (rc)
        free_weights(w);
    else
        c->weights = find_or_keep(cache, name, w);
    return rc;
}

/* A padded text compares as if endless spaces followed it. So each space is marked with whether the next
 * weight that is none is lower (0) or higher (2), and the end is a space marked 1. */
typedef struct {
    buf *out;
    const collation_weights *weights;
    size_t spaces; /* not yet written */
} key_writer;

static inline void put_unit(key_writer *k, uint32_t unit, bool is_end) {
    uint32_t space = k->weights->space;
    if (unit == space && k->weights->is_padded && !is_end) return (void)k->spaces++;
    if (is_end) k->spaces = 1;
    if (!buf_reserve(k->out, 4 + 5 * k->spaces)) return;
    char *at = k->out->ptr + k->out->len;
    for (; k->spaces; k->spaces--) {
        at = utf8_write(at, space);
        *at++ = (char)(is_end ? 1 : unit < space ? 0 : 2);
    }
    k->out->len = (size_t)((is_end ? at : utf8_write(at, unit)) - k->out->ptr);
}

static void put_weights(const collation_weights *w, str text, buf *out) {
    key_writer k = {out, w, 0};
    const uint16_t *units = BUF_ITEMS(w->units, uint16_t);
    for (const char *at = text.ptr, *end = at + text.len; at < end;) {
        uint32_t code = take_code(&at);
        if (w->is_binary) {
            put_unit(&k, code, false);
            continue;
        }
        if (code > BEYOND) code = BEYOND;
        for (uint32_t i = w->starts[code]; i < w->starts[code + 1]; i++) put_unit(&k, units[i], false);
    }
    if (w->is_padded) put_unit(&k, w->space, true);
}

static void put_twins(const collation_weights *w, str text, buf *out) {
    for (const char *at = text.ptr, *end = at + text.len; at < end && buf_reserve(out, 4);) {
        uint32_t code = take_code(&at);
        out->len =
            (size_t)(utf8_write(out->ptr + out->len, code < BEYOND ? w->twins[code] : w->twins[0xfffd]) -
                     out->ptr);
    }
}

/* ---- Ranks ---- */

typedef struct {
    str text;
    uint32_t rank; /* 0 until a backend has been asked */
} ranked_text;

static smew_status note_text(collator *c, str text, smew_error *err) {
    if (c->about.dialect == SMEW_SQL_MYSQL && text.len > LONGEST_MYSQL_RANKED)
        return err_set(
            err, SMEW_INVALID, -1,
            "comparing text of more than %d bytes by %.*s is not supported in a query over several shards",
            LONGEST_MYSQL_RANKED, STR_ARG(c->about.name));
    c->text_bytes += text.len;
    if (c->ranks.count == COLLATION_MAX_RANKED || c->text_bytes > COLLATION_MAX_RANKED_BYTES)
        return err_set(err, SMEW_LIMIT, -1,
                       "comparing more than %d different texts, or %d MiB of them, by the collation %.*s is "
                       "not supported in a query over several shards",
                       COLLATION_MAX_RANKED, COLLATION_MAX_RANKED_BYTES >> 20, STR_ARG(c->about.name));
    ranked_text *entry = arena_alloc(&c->memory, 1, sizeof *entry + text.len);
    if (!entry) return err_no_memory(err);
    entry->text = (str){memcpy(entry + 1, text.ptr, text.len), text.len};
    buf_write(&c->texts, &entry, sizeof(void *));
    c->has_new_texts = true;
    return c->texts.failed || !lookup_add(&c->ranks, NULL, entry->text, entry) ? err_no_memory(err) : SMEW_OK;
}

static smew_status put_rank(collator *c, str text, buf *out, smew_error *err) {
    if (c->is_rehearsing) pthread_mutex_lock(&c->lock);
    const ranked_text *entry = lookup_get(&c->ranks, NULL, text);
    smew_status rc = entry              ? SMEW_OK
                     : c->is_rehearsing ? note_text(c, text, err)
                                        : err_set(err, SMEW_INVALID, -1,
                                                  "sorting text that differs from run to run is not "
                                                  "supported in a query over several shards");
    if (c->is_rehearsing) pthread_mutex_unlock(&c->lock);
    uint32_t rank = __builtin_bswap32(entry ? entry->rank : 0);
    buf_write(out, &rank, sizeof rank);
    if (!rank) buf_append(out, text); /* any order will do for a rehearsal */
    return rc;
}

static void put_rank_query(sqlbuf *sql, const plan_collation *about, str list) {
    if (about->dialect == SMEW_SQL_MYSQL) {
        sqlbuf_raw(sql, "SELECT i, DENSE_RANK() OVER (ORDER BY CONVERT(s");
        if (about->type)
            sqlbuf_format(sql, ", $q)", about->name);
        else
            put_mysql_collation(sql, about);
        sqlbuf_raw(sql, ") FROM JSON_TABLE(");
        shard_put_string(sql, about->dialect, list);
        sqlbuf_format(sql,
                      ", '$[*]' COLUMNS (i FOR ORDINALITY, s VARCHAR($d) CHARSET utf8mb4 PATH '$')) AS t",
                      (int64_t)LONGEST_MYSQL_RANKED);
        return;
    }
    sqlbuf_raw(sql, "SELECT i, dense_rank() OVER (ORDER BY ");
    if (about->type)
        sqlbuf_format(sql, "CAST(s AS $q)", about->name);
    else
        sqlbuf_format(sql, "s COLLATE $i", about->name);
    sqlbuf_raw(sql, ") FROM json_array_elements_text(");
    shard_put_string(sql, about->dialect, list);
    sqlbuf_raw(sql, ") WITH ORDINALITY AS t (s, i)");
}

smew_status collator_rank(collator *c, shard_client *client, shard_set preferred, smew_error *err) {
    ranked_text **texts = BUF_ITEMS(c->texts, ranked_text *);
    size_t count = c->ranks.count;
    buf list = {0};
    for (size_t i = 0; i < count; i++) {
        buf_put(&list, i ? ',' : '[');
        json_put_string(&list, texts[i]->text);
    }
    buf_put(&list, ']');
    sqlbuf sql = {.text.failed = list.failed};
    put_rank_query(&sql, &c->about, buf_str(&list));
    buf_free(&list);
    arena scratch = {0};
    shard_rows answer;
    smew_status rc = ask(c, client, preferred, &sql, &scratch, &answer, err);
    size_t ranked = 0;
    for (size_t i = 0; !rc && answer.columns == 2 && i < answer.rows; i++) {
        const str *row = shard_row(&answer, i);
        size_t position = row[0].ptr && row[1].ptr ? strtoull(row[0].ptr, NULL, 10) : 0;
        if (position && position <= count)
            texts[position - 1]->rank = (uint32_t)strtoul(row[1].ptr, NULL, 10), ranked++;
    }
    if (!rc && ranked != count)
        rc = err_set(err, SMEW_IO, -1, "a backend ranked %zu of %zu texts", ranked, count);
    arena_free(&scratch);
    c->has_new_texts = false;
    return rc;
}

smew_status collator_put_key(collator *c, collation_purpose purpose, str text, buf *out, smew_error *err) {
    switch (c->methods[purpose]) {
    case COLLATE_BY_BYTES: buf_append(out, text); break;
    case COLLATE_BY_RANKS: return put_rank(c, text, out, err);
    case COLLATE_BY_WEIGHTS:
        if (!c->weights)
            return err_set(err, SMEW_INTERNAL, -1, "the weights of %.*s were not read",
                           STR_ARG(c->about.name));
        (purpose == COLLATE_FOR_LIKE ? put_twins : put_weights)(c->weights, text, out);
        break;
    case COLLATE_NEVER:
        if (c->about.is_unknown)
            return err_set(
                err, SMEW_INVALID, -1,
                "comparing text of mixed collations is not supported in a query over several shards");
        return err_set(err, SMEW_INVALID, -1, "LIKE by %.*s is not supported between shards",
                       STR_ARG(c->about.name));
    }
    return SMEW_OK;
}
