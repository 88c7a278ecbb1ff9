/* sql_invariants.h: what must hold for any text in any dialect. The property test and the fuzzer share it. */
#pragma once
#include <stdio.h>
#include <stdlib.h>

#include "sql/token.h"

typedef struct {
    smew_sql_dialect dialect;
    str text;
    smew_sql_parser *first, *second;
    smew_sql_emitter *emitter, *other_emitter;
} sql_check;

static inline void sql_require(const sql_check *c, bool holds, const char *what, const char *emitted) {
    if (holds) return;
    fprintf(stderr, "%s, in dialect %d:\n%.*s\n%s\n", what, c->dialect, STR_ARG(c->text),
            emitted ? emitted : "");
    abort();
}

static inline smew_sql_walk_step sql_check_node(const smew_sql_visit *visit, void *context) {
    const smew_sql_node *node = visit->node, *parent = visit->parent ? visit->parent->node : NULL;
    const sql_check *c = context;
    const char *kind = smew_sql_node_kind_name(node->kind);
    sql_require(c, node->start <= node->end && node->end <= c->text.len, "a span is outside the text", kind);
    if (!parent) return SMEW_SQL_WALK_ON;
    sql_require(c, parent->start <= node->start && node->end <= parent->end, "a span is outside its parent's",
                kind);
    sql_require(c, !node->child || node->height < parent->height, "a height is wrong", kind);
    return SMEW_SQL_WALK_ON;
}

static inline bool sql_same_tree(const smew_sql_node *a, const smew_sql_node *b) {
    for (; a && b; a = a->next, b = b->next) {
        bool same_text = a->kind == SMEW_SQL_NODE_NULL || a->kind == SMEW_SQL_NODE_DEFAULT ||
                         str_equal((str){a->text, a->length}, (str){b->text, b->length});
        if (a->kind != b->kind || !same_text || !sql_same_tree(a->child, b->child)) return false;
    }
    return a == b;
}

static inline void sql_check_round_trip(sql_check *c, const smew_sql_statement *statement) {
    smew_sql_output once = smew_sql_emit(c->emitter, statement, NULL);
    sql_require(c, once.text != NULL, "no text was emitted", once.error);
    const smew_sql_statement *again = smew_sql_parse(c->second, once.text, once.length);
    if (!statement->tree) return; /* a routine's body decides where it ends, and has no grammar here */
    sql_require(c, again->status == SMEW_SQL_OK && again->next == once.length,
                "the emitted text does not parse", once.text);
    sql_require(c, sql_same_tree(statement->tree, again->tree), "the emitted text has another tree",
                once.text);
    sql_require(c, again->about.kind == statement->about.kind, "the emitted text has another kind",
                once.text);
    smew_sql_output twice = smew_sql_emit(c->other_emitter, again, NULL);
    sql_require(c, twice.text && str_equal((str){once.text, once.length}, (str){twice.text, twice.length}),
                "emitting twice changes the text", once.text);
}

static inline void sql_check_other_modes(sql_check *c, const smew_sql_statement *statement) {
    smew_sql_output digest =
        smew_sql_emit(c->emitter, statement, &(smew_sql_emit_options){.mode = SMEW_SQL_DIGEST});
    sql_require(c, digest.text != NULL, "there is no digest", digest.error);
    smew_sql_cache *cache = smew_sql_cache_new(1, NULL);
    const smew_sql_cached *copy = smew_sql_cache_store(cache, "k", 1, statement);
    sql_require(c, (copy == NULL) == (statement->status == SMEW_SQL_ERROR),
                "the cache kept the wrong statements", NULL);
    sql_require(c, !copy || sql_same_tree(statement->tree, copy->statement.tree), "the cached tree differs",
                NULL);
    smew_sql_cache_free(cache);

    const smew_sql_value values[] = {{SMEW_SQL_VALUE_STRING, .text = "'\\", .length = 2},
                                     {SMEW_SQL_VALUE_INTEGER, .integer = -1}};
    smew_sql_emit_options bind = {SMEW_SQL_BINDINGS, values, statement->parameter_count,
                                  .parenthesize = true};
    if (bind.value_count > COUNT_OF(values)) return;
    smew_sql_output bound = smew_sql_emit(c->emitter, statement, &bind);
    sql_require(c, (bound.text == NULL) != (bound.error == NULL), "binding gave neither text nor an error",
                NULL);
}

/* The parser's quick tokenizer gives the tokens that the lexer does. */
static inline void sql_check_tokens(const sql_check *c) {
    smew_sql_lexer quick = smew_sql_lex(c->dialect, c->text.ptr, c->text.len), plain = quick;
    for (;;) {
        sql_token tokens[16];
        for (size_t i = 0, count = sql_scan_tokens(&quick, tokens, COUNT_OF(tokens)); i < count; i++) {
            smew_sql_token expected = smew_sql_next_token(&plain);
            bool same = tokens[i].id == expected.id && plain.start + tokens[i].start == expected.text &&
                        tokens[i].end - tokens[i].start == expected.length;
            sql_require(c, same, "the tokenizer and the lexer disagree", NULL);
            if (expected.id == TK_END) return;
        }
    }
}

static inline sql_check sql_check_new(smew_sql_dialect dialect) {
    return (sql_check){dialect,
                       {0},
                       smew_sql_parser_new(dialect),
                       smew_sql_parser_new(dialect),
                       smew_sql_emitter_new(),
                       smew_sql_emitter_new()};
}

static inline void sql_check_free(sql_check *c) {
    smew_sql_emitter_free(c->emitter);
    smew_sql_emitter_free(c->other_emitter);
    smew_sql_parser_free(c->first);
    smew_sql_parser_free(c->second);
}

/* Returns the statement's status. The text should fill its allocation, so that a sanitizer sees an overrun.
 */
static inline smew_sql_status sql_check_invariants(sql_check *c, str text) {
    c->text = text;
    sql_check_tokens(c);
    const smew_sql_statement *s = smew_sql_parse(c->first, text.ptr, text.len);
    bool ordered = s->start <= s->end && s->end <= s->next && s->next <= text.len;
    sql_require(c, ordered && (s->next || !text.len), "the statement's offsets are wrong", NULL);
    sql_require(c, (s->status == SMEW_SQL_ERROR) == (s->error != NULL) && s->error_offset <= text.len,
                "the error and the status disagree", s->error);
    smew_sql_walk(s->tree, sql_check_node, c);
    if (s->status != SMEW_SQL_ERROR) sql_check_round_trip(c, s);
    sql_check_other_modes(c, s);
    return s->status;
}
