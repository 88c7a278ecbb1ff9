/* map.h: which backends hold a table, and which of them holds a key. A map never changes. */
#pragma once
#include "shard/link.h"

typedef enum { SHARD_UNSHARDED, SHARD_HASH, SHARD_RANGE, SHARD_LIST } shard_method;

typedef struct {
    unsigned backend;
    str value;     /* LIST, as it was typed */
    int64_t bound; /* RANGE: the highest key. The last entry also takes all above it. */
} shard_entry;

typedef struct {
    str name, key; /* as they were typed; they match in any case */
    shard_method method;
    const shard_entry *entries;
    size_t entry_count;
    shard_set backends;
} shard_map;

/* Reads the value of --shard. A table on one backend is unsharded, whatever its method. */
SMEW_CHECKED smew_status shard_parse_map(str text, const shard_backend *backends, size_t backend_count,
                                         arena *a, shard_map *out, smew_error *err);

/* Whether they would give equal keys of one type to one backend. */
bool shard_maps_agree(const shard_map *a, const shard_map *b);

/* ---- A mapped table as its backends describe it ---- */

typedef struct {
    str name;
    str type;          /* as the backend spells it: numeric(10,2), int(10) unsigned */
    str default_sql;   /* as the backend would compute it; empty for none */
    shard_field field; /* as a query for it is described */
    str charset;       /* MySQL */
    str collation;     /* empty if it is not text. PostgreSQL: "default" unless the column names one */
    str locale;        /* PostgreSQL: what that collation is, such as C, C.UTF-8, en_US.UTF-8, or icu:en */
    bool is_nondeterministic; /* PostgreSQL: different bytes can be equal */
    bool is_nullable, is_generated, is_invisible, is_auto_increment;
    bool is_enum;    /* PostgreSQL */
    bool is_primary; /* part of the primary key */
} shard_column;

typedef enum {
    SHARD_KEY_INTEGER,
    SHARD_KEY_TEXT,
    SHARD_KEY_BYTES,
    SHARD_KEY_UUID,
    SHARD_KEY_DATE
} shard_key_kind;

/* It lives at least as long as the statement that asked for it. */
typedef struct {
    const shard_map *map;
    smew_sql_dialect dialect; /* of the backend that described it; a table may lie on both kinds */
    str name;                 /* as that backend spells it */
    const shard_column *columns;
    size_t column_count;
    const shard_column *key; /* NULL if it is unsharded */
    shard_key_kind key_kind;
    const char
        *write_fault;    /* why rows cannot be added, such as a unique key without the shard key; or NULL */
    bool has_dependents; /* a trigger, or another table's foreign key */
    const str *indexes;  /* their names, in PostgreSQL */
    size_t index_count;
    uint64_t serial;                   /* differs once its description has changed */
    const struct shard_keying *keying; /* private */
} shard_table;

/* In any case, though an exact match wins. NULL if there is none. */
const shard_column *shard_find_column(const shard_table *table, str name);

/* The values of a prepared statement, and the dialect of its text. */
typedef struct {
    smew_sql_dialect dialect;
    const smew_sql_value *values;
    size_t count;
} shard_constants;

/* The one backend where `key = node` can hold, if `node` is a literal or a parameter that is exactly a value
 * of the key's type. Otherwise false, and then any backend may hold matches. */
bool shard_locate(const shard_table *table, const smew_sql_node *node, const shard_constants *constants,
                  unsigned *backend);

/* The value of such a node, if it is a whole number, for comparing with the bounds of a RANGE. */
bool shard_integer_of(const smew_sql_node *node, const shard_constants *constants, int64_t *out);

/* Where a row belongs, given its key's text, which has no ptr for NULL. Fails if that is no such value. */
SMEW_CHECKED smew_status shard_place(const shard_table *table, str key, unsigned *backend, smew_error *err);

/* The text that shard_place takes, of a literal or a parameter as in shard_locate. It may lie in *scratch. */
bool shard_key_text(const shard_table *table, const smew_sql_node *node, const shard_constants *constants,
                    buf *scratch, str *out);

/* Whether rows of the two with equal keys are always on one backend. */
bool shard_are_colocated(const shard_table *a, const shard_table *b);
