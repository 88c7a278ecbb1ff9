/* emitter.h: the output buffer and its spacing, for the three files that write SQL. */
#pragma once
#include "base/buf.h"
#include "sql/token.h"
#include "sql/tree.h"

typedef struct smew_sql_emitter {
    buf out;
    bool space; /* one is due before the next text */
    bool tight; /* at the start or after an opening bracket, where no space is wanted */
    smew_sql_dialect dialect;
    smew_sql_emit_options options;
    const smew_sql_visit *visit; /* the node being written */
    const char *error;
} sql_emitter;

static inline void emit_space(sql_emitter *e) { e->space = !e->tight; }

static inline void emit_text(sql_emitter *e, str text) {
    if (e->space) buf_put(&e->out, ' ');
    buf_append(&e->out, text);
    e->space = e->tight = false;
}

static inline void emit_upper_case(sql_emitter *e, str word) {
    emit_text(e, word);
    for (size_t i = e->out.len - word.len; !e->out.failed && i < e->out.len; i++)
        if (e->out.ptr[i] >= 'a' && e->out.ptr[i] <= 'z') e->out.ptr[i] -= 'a' - 'A';
}

/* emit_tokens.c: for a statement that has no tree. */
void sql_emit_tokens(sql_emitter *e, const smew_sql_statement *statement);

/* emit_value.c: what stands around a parameter decides how its value must be wrapped. */
typedef enum {
    PLACE_PLAIN,
    PLACE_TIGHT,    /* beside an operator that would join with a minus sign or bind before it */
    PLACE_RECEIVER, /* before a subscript or a dot, which a literal cannot take */
    PLACE_KEY       /* a whole sort or group key, where an integer would mean a column */
} sql_place;

void sql_emit_value(sql_emitter *e, size_t parameter, sql_place place);
