/* smew_sql.h: a validating parser for MySQL, PostgreSQL and DuckDB's SQL, which needs only libc.
 * Text is borrowed, carries its length, and needs no NUL or padding after it. Results point into it. */
#ifndef SMEW_SQL_H
#define SMEW_SQL_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum { SMEW_SQL_MYSQL, SMEW_SQL_POSTGRESQL, SMEW_SQL_DUCKDB } smew_sql_dialect;

/* ---- Tokens. These work on any text and allocate nothing. ---- */

typedef enum {
    SMEW_SQL_TOKEN_END,
    SMEW_SQL_TOKEN_WORD, /* a keyword or an unquoted name */
    SMEW_SQL_TOKEN_QUOTED_NAME,
    SMEW_SQL_TOKEN_STRING, /* with its prefix and quotes */
    SMEW_SQL_TOKEN_NUMBER,
    SMEW_SQL_TOKEN_PARAMETER, /* ?, $1, $name */
    SMEW_SQL_TOKEN_VARIABLE,  /* MySQL's @name and @@name */
    SMEW_SQL_TOKEN_SYMBOL,    /* an operator or a punctuation mark */
    SMEW_SQL_TOKEN_COMMENT,   /* only with keep_comments */
    SMEW_SQL_TOKEN_INVALID    /* a stray byte, or a quote or comment that the text ends in */
} smew_sql_token_kind;

typedef struct {
    const char *text; /* NULL where a token is absent */
    size_t length;
    smew_sql_token_kind kind;
    uint16_t id; /* private */
} smew_sql_token;

/* A plain value: copy it to look ahead. */
typedef struct {
    const char *start, *next, *end;
    smew_sql_dialect dialect;
    bool keep_comments;
    bool in_code_comment;      /* inside one of MySQL's comments that start with !, whose text is code */
    const char *qualifier_end; /* private */
} smew_sql_lexer;

smew_sql_lexer smew_sql_lex(smew_sql_dialect dialect, const char *text, size_t length);

/* At the end, and ever after, gives an empty token of kind END. */
smew_sql_token smew_sql_next_token(smew_sql_lexer *lexer);

/* Whether the token is this unquoted word, in any case, or this symbol. */
bool smew_sql_token_is(smew_sql_token token, const char *spelling);

/* Writes the value of a string or a quoted name, and returns its length, which is at most `length`. Other
 * text is copied as it is. Adds no NUL. */
size_t smew_sql_unquote(smew_sql_dialect dialect, const char *text, size_t length, char *out);

/* ---- Splitting text into statements. ---- */

typedef enum {
    SMEW_SQL_ENDS_EMPTY,        /* only space, comments and semicolons were left: there is no statement */
    SMEW_SQL_ENDS_AT_SEMICOLON, /* a whole statement, and more may follow */
    SMEW_SQL_ENDS_IN_STATEMENT, /* a last statement with no semicolon; a shell would read on */
    SMEW_SQL_ENDS_IN_STRING,
    SMEW_SQL_ENDS_IN_NAME,
    SMEW_SQL_ENDS_IN_COMMENT
} smew_sql_ending;

typedef struct {
    size_t start, end; /* from the statement's first token to its last, without the semicolon */
    size_t next;       /* where to look for the next statement */
    smew_sql_ending ending;
} smew_sql_piece;

/* The first statement at or after the offset `from`, which is 0 or an earlier piece's `next`. */
smew_sql_piece smew_sql_split(smew_sql_dialect dialect, const char *text, size_t length, size_t from);

/* ---- Classifying a statement by its first words. This does not check its syntax. ---- */

/* SELECT is any query: also VALUES, TABLE, and DuckDB's FROM, PIVOT and UNPIVOT. A statement that starts
 * with WITH has the kind of what follows its CTEs. BEGIN includes START TRANSACTION, COMMIT includes END,
 * and ROLLBACK includes ABORT and ROLLBACK TO. OTHER is any other statement that the dialect has. */
// clang-format off
#define SMEW_SQL_STATEMENT_KINDS(X) \
    X(UNKNOWN) X(EMPTY) X(SELECT) X(INSERT) X(REPLACE) X(UPDATE) X(DELETE) X(MERGE) X(SET) X(RESET) \
    X(EXPLAIN) X(DESCRIBE) X(SUMMARIZE) X(SHOW) X(CALL) X(DO) X(LOAD_DATA) X(COPY) \
    X(BEGIN) X(COMMIT) X(ROLLBACK) X(SAVEPOINT) X(RELEASE) X(XA) X(USE) X(PREPARE) X(EXECUTE) X(DEALLOCATE) \
    X(CREATE) X(ALTER) X(DROP) X(TRUNCATE) X(RENAME) X(COMMENT) X(GRANT) X(REVOKE) X(LOCK) X(UNLOCK) \
    X(ATTACH) X(DETACH) X(EXPORT) X(IMPORT) X(INSTALL) X(LOAD) X(PRAGMA) X(CHECKPOINT) X(VACUUM) X(ANALYZE) \
    X(DECLARE) X(FETCH) X(CLOSE) X(DISCARD) X(KILL) X(OTHER)
// clang-format on
#define SMEW_SQL_ENUMERATE(name) SMEW_SQL_##name,
typedef enum { SMEW_SQL_STATEMENT_KINDS(SMEW_SQL_ENUMERATE) SMEW_SQL_KIND_COUNT } smew_sql_kind;
#undef SMEW_SQL_ENUMERATE

const char *smew_sql_kind_name(smew_sql_kind kind); /* "SELECT", "LOAD_DATA" */

typedef struct {
    smew_sql_kind kind;
    smew_sql_token verb;        /* the word that gave the kind */
    smew_sql_token object_type; /* of CREATE, ALTER, DROP and the like: TABLE, VIEW, INDEX... */
    /* What the statement acts on: a table, setting, function, savepoint, prepared statement or attached
     * file; for a query, a table that its FROM clause starts with. Quotes are kept. In a name of two
     * parts the first is `schema`, though DuckDB may take it for a catalog. */
    smew_sql_token catalog, schema, name;
    size_t inner; /* of EXPLAIN and PREPARE ... AS: the offset of the statement inside; otherwise 0 */
} smew_sql_class;

smew_sql_class smew_sql_classify(smew_sql_dialect dialect, const char *text, size_t length);

/* ---- The tree. ----
 *
 * Each kind is listed with its text, in quotes, and then its children in order: x? is optional, x* any
 * number, x+ one or more. `expr` is any expression, and `source` any of TABLE to PIVOT. Find an optional
 * child by its kind or its text, not by its place. Keywords in a text are in upper case, one space apart.
 * The last column is how the kind is written; emit.c explains it. */
// clang-format off
#define SMEW_SQL_NODE_KINDS(X) \
    /* Leaves. The text is the token as typed, quotes and all; smew_sql_unquote gives the value. */ \
    X(EMPTY, "")         /* an omitted bound of a slice, or what follows the comma in IN ((SELECT 1),) */ \
    X(NAME, "$t")        /* also a MySQL string that serves as a name */ \
    X(STRING, "$t") \
    X(NUMBER, "$t")      /* no sign: that is a UNARY */ \
    X(BITS, "$t")        /* x'1f', b'01', 0x1f */ \
    X(BOOLEAN, "$t")     /* "TRUE" or "FALSE" */ \
    X(NULL, "NULL") \
    X(PARAMETER, "$t")   /* see `parameter` */ \
    X(DEFAULT, "DEFAULT") \
    X(VARIABLE, "$t")    /* @name, @@name, @@global.name */ \
    X(POSITION, "#$t")   /* DuckDB's #2: "2" */ \
    /* Parts that serve anywhere. */ \
    X(CLAUSE, "$t $*")   /* keywords with no kind of their own, and what they introduce: "NOWAIT"; "ESCAPE" expr */ \
    X(LIST, "($*)")      /* anything in parentheses that is no expression by itself */ \
    X(ITEM, "$t $*")     /* one member of a list, where it has several parts */ \
    X(PATH, "$.")        /* NAME+: a table, function, type or collation; or one STRING, a file in DuckDB */ \
    X(ALIAS, "AS $*")    /* NAME? LIST?; the list has NAME or COLUMN_DEFINITION members */ \
    /* Expressions. A few are CLAUSEs: "NEXT VALUE FOR", "PREVIOUS VALUE FOR", "COLLATION FOR", "VARIADIC". */ \
    X(COLUMN, "$.")      /* NAME+: a, t.a, t.a.b. A keyword may follow a dot. */ \
    X(STAR, "$q* $*")    /* NAME* CLAUSE*: t.*, and "EXCLUDE", "EXCEPT", "REPLACE" or "RENAME", each with a LIST */ \
    X(STRINGS, "$*")     /* STRING+, which MySQL joins */ \
    X(TYPED_LITERAL, "$*") /* TYPE, then STRING, STRINGS or BITS: DATE '2026-01-01', _utf8'x' */ \
    X(INTERVAL, "INTERVAL $*") /* expr CLAUSE?; the clause is the unit */ \
    X(PARENS, "($*)")    /* expr */ \
    X(ROW, "$t($*)")     /* "ROW" or "": expr* */ \
    X(ARRAY, "$t[$*]")   /* "ARRAY" or "": expr* */ \
    X(ARRAY_QUERY, "ARRAY$c") /* SUBQUERY */ \
    X(COMPREHENSION, "[$*]") /* expr, CLAUSE "FOR" NAME+, CLAUSE "IN" expr, CLAUSE? "IF" expr */ \
    X(STRUCT, "$t {$*}") /* "MAP" or "": PAIR* */ \
    X(PAIR, "$c: $c")    /* NAME expr, or in a map expr expr */ \
    X(LAMBDA, "LAMBDA $c: $c") /* ITEM of NAME+, expr. The older x -> body is a BINARY, like the JSON operator. */ \
    X(AND, "$i")         /* expr expr+, also for MySQL's && */ \
    X(OR, "$i")          /* expr expr+, also for MySQL's || */ \
    X(UNARY, "$t$~$c")   /* "-", "NOT"...: expr */ \
    X(POSTFIX, "$c $t")  /* "IS NULL", "IS NOT TRUE", "!"...: expr */ \
    X(BINARY, "$c $t $c") /* "+", "<>", "->>", "IS DISTINCT FROM", "AT TIME ZONE", "OPERATOR(s.+)"...: expr expr */ \
    X(LIKE, "$c $t $*")  /* "LIKE", "NOT ILIKE", "SIMILAR TO", "REGEXP", "GLOB"...: expr expr CLAUSE? "ESCAPE" */ \
    X(BETWEEN, "$c $t $c AND $c") /* "BETWEEN", "NOT BETWEEN SYMMETRIC"...: expr expr expr */ \
    X(IN, "$c $t $c")    /* "IN" or "NOT IN": expr, then LIST or SUBQUERY, or in DuckDB expr */ \
    X(COLLATE, "$c COLLATE $c") /* expr PATH */ \
    X(QUANTIFIED, "$t $c") /* "ANY", "SOME" or "ALL": SUBQUERY or PARENS; the right side of a BINARY or LIKE */ \
    X(EXISTS, "EXISTS $c") /* SUBQUERY */ \
    X(SUBQUERY, "($*)")  /* QUERY; as a CTE's body, also INSERT, UPDATE, DELETE or MERGE */ \
    X(CASE, "CASE $* END") /* expr? WHEN+ ELSE? */ \
    X(WHEN, "WHEN $c THEN $c") /* expr expr */ \
    X(ELSE, "ELSE $c")   /* expr */ \
    X(CAST, "$t($c AS $c)") /* "CAST", "TRY_CAST", "TREAT", "CONVERT" or "::": expr TYPE */ \
    X(TYPE, "$t $*")     /* "SETOF" or "": PATH ARGUMENTS? CLAUSE* BOUND*; "DOUBLE PRECISION" is one NAME */ \
    X(BOUND, "$<[$*]")   /* expr? */ \
    X(FIELD, "$c.$c")    /* expr, then NAME or STAR: (a).b, a[1].b */ \
    X(METHOD, "$c.$c")   /* expr FUNCTION: f(x).g(). But a.g() is a FUNCTION whose PATH is a.g. */ \
    X(SUBSCRIPT, "$c[$c]") /* expr, then expr or SLICE */ \
    X(SLICE, "$:")       /* two or three of expr or EMPTY */ \
    X(FUNCTION, "$*")    /* PATH ARGUMENTS? CLAUSE* FILTER? OVER?. No ARGUMENTS in CURRENT_DATE and the like. */ \
    X(ARGUMENTS, "$<($*)") /* DISTINCT?, expr or NAMED_ARGUMENT*, ORDER_BY?, and CLAUSEs as in EXTRACT(DAY FROM x) */ \
    X(NAMED_ARGUMENT, "$c $t $c") /* ":=" or "=>": NAME expr */ \
    X(FILTER, "FILTER ($*)") /* WHERE */ \
    X(OVER, "$t $*")     /* NAME or WINDOW */ \
    X(WINDOW, "($*)")    /* NAME? PARTITION_BY? ORDER_BY? FRAME? */ \
    X(PARTITION_BY, "$t $*") /* expr+ */ \
    X(FRAME, "$t $*")    /* "ROWS", "RANGE" or "GROUPS": FRAME_BOUND or CLAUSEs "BETWEEN" and "AND", CLAUSE? */ \
    X(FRAME_BOUND, "$t $*") /* "CURRENT ROW", "UNBOUNDED PRECEDING"...; or "": expr CLAUSE */ \
    X(ODBC, "{$*}")      /* MySQL's {d '2026-01-01'}: NAME, then expr or source */ \
    /* Queries. */ \
    X(QUERY, "$*")       /* WITH?, a body, ORDER_BY? LIMIT? OFFSET? LOCKING* INTO?. The body is SELECT, VALUES, \
                            SET_OPERATION, SUBQUERY, TABLE_QUERY, PIVOT_QUERY or DESCRIBE. */ \
    X(WITH, "$t $*")     /* "WITH" or "WITH RECURSIVE": CTE+ */ \
    X(CTE, "$*")         /* NAME LIST? CLAUSE+ SUBQUERY CLAUSE* */ \
    X(SET_OPERATION, "$i") /* "UNION", "EXCEPT ALL", "UNION BY NAME"...: two or more bodies, from the left */ \
    X(SELECT, "$*")      /* TARGETS INTO? FROM? WHERE? GROUP_BY? HAVING? WINDOWS? QUALIFY? SAMPLE?. \
                            In DuckDB FROM may be first, and TARGETS is then optional. */ \
    X(TARGETS, "SELECT $*") /* DISTINCT? CLAUSE* TARGET* */ \
    X(DISTINCT, "$t $*") /* "DISTINCT"; or "DISTINCT ON": LIST */ \
    X(TARGET, "$*")      /* expr ALIAS?. With DuckDB's name: expr, the alias's span comes first. */ \
    X(INTO, "$t $*")     /* what a SELECT or an INSERT writes: TABLE, or MySQL's variables or file */ \
    X(FROM, "FROM $*")   /* source+, or CLAUSE "DUAL" */ \
    X(WHERE, "WHERE $*") /* expr, or CLAUSE "CURRENT OF" */ \
    X(GROUP_BY, "GROUP BY $*") /* CLAUSE "ALL"; or expr+, with SORT_KEY in MySQL and CLAUSEs for ROLLUP and its like */ \
    X(HAVING, "HAVING $*") /* expr */ \
    X(WINDOWS, "$t $*")  /* ITEM+, each NAME and CLAUSE "AS" WINDOW */ \
    X(QUALIFY, "QUALIFY $*") /* expr */ \
    X(SAMPLE, "$t $*")   /* "TABLESAMPLE" or "USING SAMPLE": its method and size */ \
    X(ORDER_BY, "ORDER BY $*") /* SORT_KEY+ */ \
    X(SORT_KEY, "$*")    /* expr or CLAUSE "ALL", CLAUSE? "ASC", "DESC" or "USING", CLAUSE? "NULLS FIRST" or "NULLS LAST" */ \
    X(LIMIT, "$t $*")    /* "LIMIT", "FETCH FIRST", or "," in MySQL's LIMIT a, b: expr? CLAUSE? */ \
    X(OFFSET, "$t $*")   /* "OFFSET", or "," as above: expr CLAUSE? */ \
    X(LOCKING, "$t $*")  /* "FOR UPDATE", "LOCK IN SHARE MODE"...: CLAUSE* */ \
    X(VALUES, "VALUES $*") /* ROW+ */ \
    X(TABLE_QUERY, "TABLE $*") /* TABLE */ \
    X(PIVOT_QUERY, "$t $*") /* "PIVOT" or "UNPIVOT": source CLAUSE* */ \
    /* Sources of rows. */ \
    X(TABLE, "$t $*")    /* "ONLY" or "": PATH ALIAS? SAMPLE?, and CLAUSEs for partitions, versions and index hints */ \
    X(TABLE_FUNCTION, "$t $*") /* "LATERAL" or "": FUNCTION, or CLAUSE "ROWS FROM", "XMLTABLE" or "JSON_TABLE"; \
                                  CLAUSE? ALIAS? SAMPLE? */ \
    X(DERIVED_TABLE, "$t $*") /* "LATERAL" or "": SUBQUERY or VALUES, ALIAS? SAMPLE? */ \
    X(NESTED_JOIN, "$*") /* LIST of source+, ALIAS? SAMPLE? */ \
    X(JOIN, "$c $t $*")  /* "JOIN", "LEFT JOIN", "NATURAL FULL JOIN", "ASOF JOIN"...: source source, ON or USING? */ \
    X(PIVOT, "$c $t $*") /* "PIVOT" or "UNPIVOT": source CLAUSE? LIST ALIAS? */ \
    X(ON, "ON $*")       /* expr */ \
    X(USING, "USING $*") /* in a join, LIST of NAME+ and ALIAS?; in DELETE and MERGE, source+ */ \
    /* Other statements. Options such as IGNORE, BY NAME and DEFAULT VALUES are CLAUSEs among the children. */ \
    X(INSERT, "$w $t $*") /* "INSERT" or "REPLACE": WITH? INTO, LIST? of columns, QUERY or SET?, ALIAS? \
                             ON_CONFLICT? RETURNING? */ \
    X(ON_CONFLICT, "$t $*") /* "ON CONFLICT": LIST? WHERE? CLAUSE+ SET? WHERE?; "ON DUPLICATE KEY UPDATE": ASSIGNMENT+ */ \
    X(UPDATE, "$w UPDATE $*") /* WITH? source+ SET FROM? WHERE? ORDER_BY? LIMIT? RETURNING? */ \
    X(DELETE, "$w DELETE $*") /* WITH?, TABLE* that MySQL deletes from, FROM USING? WHERE? ORDER_BY? LIMIT? RETURNING? */ \
    X(MERGE, "$w MERGE $*") /* WITH? INTO USING ON MERGE_CASE+ RETURNING? */ \
    X(MERGE_CASE, "$t $*") /* "WHEN MATCHED"...: CLAUSEs, with SET or VALUES */ \
    X(RETURNING, "$t $*") /* TARGET+ */ \
    X(SET, "SET $*")     /* in a change, ASSIGNMENT+; as a statement, also CLAUSEs such as "NAMES" and "TIME ZONE" */ \
    X(ASSIGNMENT, "$c = $*") /* a column, a LIST of them, a VARIABLE or a SETTING; then expr+, NAME+ or DEFAULT */ \
    X(SETTING, "$t $.")  /* "", "GLOBAL", "SESSION", "LOCAL", "VARIABLE"...: NAME+ */ \
    X(ACCOUNT, "$t$c$c")  /* MySQL's user@host: NAME VARIABLE?; or "CURRENT_USER" */ \
    X(EXPLAIN, "$t $*")  /* CLAUSE* LIST?, then a statement */ \
    X(DESCRIBE, "$t $*") /* "DESCRIBE", "SUMMARIZE"...: QUERY, or TABLE and NAME? */ \
    X(CALL, "$t $*")     /* FUNCTION */ \
    X(DO, "$t $*")       /* expr+ in MySQL; STRING and CLAUSE? in PostgreSQL */ \
    X(LOAD_DATA, "$t $*") /* CLAUSEs, among them "INFILE" STRING and "INTO TABLE" TABLE; LIST? SET? */ \
    X(TRANSACTION, "$t $*") /* "BEGIN", "COMMIT", "SAVEPOINT"...: CLAUSE* NAME? */ \
    X(CREATE_TABLE, "$t $*") /* CLAUSE+ PATH, LIST? of COLUMN_DEFINITION and CONSTRAINT, CLAUSE* QUERY? */ \
    X(COLUMN_DEFINITION, "$*") /* NAME TYPE? CLAUSE*: "NOT NULL", "DEFAULT" expr... */ \
    X(CONSTRAINT, "$t $*") /* "PRIMARY KEY", "CHECK"...; or "CONSTRAINT": NAME? and the same as a CLAUSE */ \
    X(CREATE_VIEW, "$t $*") /* CLAUSE+ PATH LIST? CLAUSE+ QUERY CLAUSE? */ \
    X(CREATE_MACRO, "$t $*") /* CLAUSE+ PATH, and an ITEM for each overload: ARGUMENTS CLAUSE, expr or QUERY */ \
    X(STATEMENT, "$t $*") /* DuckDB's ALTER, DROP, USE and the like: CLAUSEs, with a PATH or TABLE for each object */
// clang-format on
#define SMEW_SQL_ENUMERATE(name, format) SMEW_SQL_NODE_##name,
typedef enum { SMEW_SQL_NODE_KINDS(SMEW_SQL_ENUMERATE) SMEW_SQL_NODE_KIND_COUNT } smew_sql_node_kind;
#undef SMEW_SQL_ENUMERATE

typedef struct smew_sql_node {
    struct smew_sql_node *child, *next; /* the first child, and the next sibling */
    const char *text;                   /* never NULL, and with no NUL after it */
    uint32_t length;
    uint32_t start, end; /* the bytes of the parsed text that the node was read from */
    uint8_t kind;        /* a smew_sql_node_kind */
    bool after_comma;
    union {
        uint16_t height;    /* of a node with children: the longest way down */
        uint16_t parameter; /* which value a PARAMETER takes, from 1; 0 if it has a name */
    };
} smew_sql_node;

const char *smew_sql_node_kind_name(smew_sql_node_kind kind);

/* The first child of this kind, or the first CLAUSE child with this text, or NULL. They accept NULL. */
const smew_sql_node *smew_sql_child(const smew_sql_node *node, smew_sql_node_kind kind);
const smew_sql_node *smew_sql_clause(const smew_sql_node *node, const char *text);

/* Whether the node has this text, in any case. */
bool smew_sql_node_is(const smew_sql_node *node, const char *text);

/* A node and the way down to it. */
typedef struct smew_sql_visit {
    const smew_sql_node *node;
    const struct smew_sql_visit *parent; /* NULL at the root */
} smew_sql_visit;

typedef enum { SMEW_SQL_WALK_ON, SMEW_SQL_WALK_SKIP_CHILDREN, SMEW_SQL_WALK_STOP } smew_sql_walk_step;
typedef smew_sql_walk_step (*smew_sql_visitor)(const smew_sql_visit *visit, void *context);

/* Visits each node before its children. Returns false if the visitor stopped it. */
bool smew_sql_walk(const smew_sql_node *root, smew_sql_visitor visitor, void *context);

/* ---- Parsing. ---- */

/* Limits of one statement. No tree is deeper than the depth, so recursion over one is safe. A run of AND,
 * of OR or of one set operator is one level, however long it is. */
enum {
    SMEW_SQL_MAX_BYTES = 64 << 20,
    SMEW_SQL_MAX_TOKENS = 8 << 20,
    SMEW_SQL_MAX_DEPTH = 1000,
    SMEW_SQL_MAX_PARAMETERS = 65535
};

typedef enum {
    SMEW_SQL_OK,         /* read in full and valid. There is a tree, unless the kind is EMPTY. */
    SMEW_SQL_CLASSIFIED, /* of a known kind, with sound tokens and brackets, but with no tree */
    SMEW_SQL_ERROR
} smew_sql_status;

typedef struct {
    smew_sql_status status;
    smew_sql_dialect dialect;
    smew_sql_class about; /* the kind and the object; for an error, as far as the first words say */
    const smew_sql_node *tree;
    const char *text;  /* all that was given to the parser; every offset counts from here */
    size_t start, end; /* this statement, without its semicolon */
    size_t next;       /* where the unread text starts; its length if no statement is left */
    unsigned parameter_count;
    bool has_user_variables;

    const char *error; /* such as: expected an expression, found "FROM" */
    size_t error_offset;
    bool over_limit; /* the error is a limit or a lack of memory, not bad syntax */
} smew_sql_statement;

/* A parser serves one thread at a time. It keeps its memory, so that once warm it calls no malloc. */
typedef struct smew_sql_parser smew_sql_parser;
smew_sql_parser *smew_sql_parser_new(smew_sql_dialect dialect); /* NULL if there is no memory */
void smew_sql_parser_free(smew_sql_parser *parser);             /* accepts NULL, like every destructor */

/* Lets a MySQL parser take any function in FROM, with named arguments, as the others do. Accepts NULL. */
void smew_sql_allow_table_functions(smew_sql_parser *parser);

/* Lets a statement that is otherwise an error have names such as user.id and http.2xx, whose parts are
 * reserved or start with a digit. In a list of columns, as after USING, each is one NAME. Accepts NULL. */
void smew_sql_allow_dotted_names(smew_sql_parser *parser);

/* Parses the first statement of the text. The result lives until the parser's next use. */
const smew_sql_statement *smew_sql_parse(smew_sql_parser *parser, const char *text, size_t length);

/* ---- Writing SQL. ---- */

typedef enum {
    SMEW_SQL_VALUE_NULL,
    SMEW_SQL_VALUE_BOOLEAN, /* `integer` */
    SMEW_SQL_VALUE_INTEGER,
    SMEW_SQL_VALUE_FLOAT, /* `real`, as single precision */
    SMEW_SQL_VALUE_DOUBLE,
    SMEW_SQL_VALUE_DECIMAL, /* `text`: -12.50 */
    SMEW_SQL_VALUE_STRING,
    SMEW_SQL_VALUE_BLOB,
    SMEW_SQL_VALUE_DATETIME /* `text`: 2026-01-31 12:00:00.5 */
} smew_sql_value_type;

typedef struct {
    smew_sql_value_type type;
    int64_t integer;
    double real;
    const char *text;
    size_t length;
} smew_sql_value;

typedef enum { SMEW_SQL_ROUND_TRIP, SMEW_SQL_DIGEST, SMEW_SQL_BINDINGS } smew_sql_mode;

/* An emitter serves one thread at a time, and keeps its buffer. */
typedef struct smew_sql_emitter smew_sql_emitter;

typedef struct {
    smew_sql_mode mode;
    const smew_sql_value *values; /* for BINDINGS: one for each parameter */
    size_t value_count;
    bool parenthesize; /* every operation that is an operand, so that precedence plays no part */

    /* Sees each node first. To replace it, it calls the smew_sql_write functions and returns true. */
    bool (*rewrite)(smew_sql_emitter *emitter, const smew_sql_node *node, void *context);
    void *context;
} smew_sql_emit_options;

typedef struct {
    const char *text; /* with a NUL after it; NULL after an error. Lives until the emitter's next use. */
    size_t length;
    const char *error;
} smew_sql_output;

smew_sql_emitter *smew_sql_emitter_new(void); /* NULL if there is no memory */
void smew_sql_emitter_free(smew_sql_emitter *emitter);

/* Writes the statement's tree or, if it has none, its tokens. NULL options give the round trip. */
smew_sql_output smew_sql_emit(smew_sql_emitter *emitter, const smew_sql_statement *statement,
                              const smew_sql_emit_options *options);

/* For `rewrite`: exact text; a node, which `rewrite` sees in turn; a node as it would have been written. */
void smew_sql_write_text(smew_sql_emitter *emitter, const char *text, size_t length);
void smew_sql_write_node(smew_sql_emitter *emitter, const smew_sql_node *node);
void smew_sql_write_default(smew_sql_emitter *emitter, const smew_sql_node *node);

/* 64-bit FNV-1a. A digest's hash is this of its text. */
uint64_t smew_sql_hash(const char *text, size_t length);

/* ---- The statement cache. It serves one thread at a time, and drops what was used longest ago. ---- */

typedef struct smew_sql_cache smew_sql_cache;

/* Lives until it is evicted or dropped, which the next store may do. */
typedef struct {
    smew_sql_statement statement; /* with its own copy of the text and the tree */
    void *plan;                   /* the caller's; NULL at first */
} smew_sql_cached;

enum { SMEW_SQL_PREPARED_CAPACITY = 128, SMEW_SQL_PLAN_CAPACITY = 1024 };

/* A capacity of 0 stores nothing. free_plan, if not NULL, gets the plan of each entry that leaves. */
smew_sql_cache *smew_sql_cache_new(size_t capacity, void (*free_plan)(void *plan));
void smew_sql_cache_free(smew_sql_cache *cache);

/* A key is any bytes, such as a prepared statement's id or name, or the SQL itself. Storing replaces an
 * entry with the same key, and gives NULL for an error statement, a capacity of 0, or a lack of memory. */
smew_sql_cached *smew_sql_cache_store(smew_sql_cache *cache, const void *key, size_t key_length,
                                      const smew_sql_statement *statement);
smew_sql_cached *smew_sql_cache_find(smew_sql_cache *cache, const void *key, size_t key_length);
bool smew_sql_cache_evict(smew_sql_cache *cache, const void *key, size_t key_length);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
