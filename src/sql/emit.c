/* emit.c: a tree as text. Each kind of node has a format, in smew_sql.h, where
 *
 *   $t  is the node's text                 $c  the next child, if there is one
 *   $*  the other children, with commas where they had them and otherwise spaces
 *   $.  the other children, with dots      $:  with colons      $i  with the text between them
 *   $q  the leading names, each with a dot $w  the first child, if it is a WITH
 *   $<  no space here                      $~  a space only if two tokens would otherwise join */
#include <stdlib.h>

#include "sql/emitter.h"

enum { KEPT_BYTES_MAX = 4 << 20 };

smew_sql_emitter *smew_sql_emitter_new(void) { return calloc(1, sizeof(sql_emitter)); }

void smew_sql_emitter_free(smew_sql_emitter *e) {
    if (e) buf_free(&e->out);
    free(e);
}

uint64_t smew_sql_hash(const char *text, size_t length) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++) hash = (hash ^ (unsigned char)text[i]) * 0x100000001b3;
    return hash;
}

static unsigned parent_kind(const smew_sql_visit *visit) {
    return visit && visit->parent ? visit->parent->node->kind : N_EMPTY;
}

static bool is_operation(const sql_node *node) {
    return (node->kind >= N_AND && node->kind <= N_COLLATE) || (node->kind == N_CAST && *node->text == ':');
}

static bool is_key(const smew_sql_visit *visit) {
    return parent_kind(visit) == N_SORT_KEY || parent_kind(visit) == N_GROUP_BY;
}

static sql_place place_of(const smew_sql_visit *visit) {
    if (is_key(visit)) return PLACE_KEY;
    switch (parent_kind(visit)) {
    case N_FIELD:
    case N_METHOD:
    case N_SUBSCRIPT: return visit->parent->node->child == visit->node ? PLACE_RECEIVER : PLACE_PLAIN;
    case N_UNARY:
    case N_POSTFIX:
    case N_CAST:
    case N_COLLATE: return PLACE_TIGHT;
    default: return PLACE_PLAIN;
    }
}

/* ---- The digest. ---- */

static bool is_literal(const sql_node *node) {
    if (node->kind == N_UNARY && node->length == 1 && (*node->text == '-' || *node->text == '+'))
        return node->child->kind == N_NUMBER;
    return (node->kind >= N_STRING && node->kind <= N_PARAMETER) || node->kind == N_STRINGS;
}

/* A column's number, a type's length and a file's name are part of a statement's shape. */
static bool is_structural(const smew_sql_visit *visit) {
    if (is_key(visit)) return visit->node->kind == N_NUMBER;
    unsigned parent = parent_kind(visit);
    return parent == N_PATH || parent == N_BOUND ||
           (parent == N_ARGUMENTS && parent_kind(visit->parent) == N_TYPE);
}

static bool is_built_in_name(const smew_sql_visit *visit) {
    const sql_node *name = visit->node;
    if (!visit->parent || parent_kind(visit) != N_PATH || visit->parent->node->child != name || name->next)
        return false;
    unsigned owner = parent_kind(visit->parent);
    bool quoted = memchr(name->text, '"', name->length) || *name->text == '`';
    return !quoted && (owner == N_FUNCTION || owner == N_TYPE);
}

/* Leaves out each member that reads the same as the one before it. */
static void write_in_list(sql_emitter *e, const sql_node *list) {
    emit_text(e, STR("("));
    size_t previous = e->out.len, previous_length = 0;
    for (const sql_node *member = list->child; member && !e->out.failed; member = member->next) {
        size_t before = e->out.len;
        if (member != list->child) emit_text(e, STR(", "));
        size_t start = e->out.len;
        e->tight = true;
        smew_sql_write_node(e, member);
        str written = str_skip(buf_str(&e->out), start);
        if (member != list->child && str_equal(written, (str){e->out.ptr + previous, previous_length})) {
            e->out.len = before;
        } else {
            previous = start;
            previous_length = written.len;
        }
    }
    emit_text(e, STR(")"));
}

static bool write_digest(sql_emitter *e, const sql_node *node) {
    if (is_literal(node) && !is_structural(e->visit)) {
        emit_text(e, STR("?"));
    } else if (node->kind == N_NAME && is_built_in_name(e->visit)) {
        emit_upper_case(e, sql_node_text(node));
    } else if (node->kind == N_LIST && parent_kind(e->visit) == N_IN) {
        write_in_list(e, node);
    } else if (node->kind == N_VALUES) {
        emit_text(e, STR("VALUES"));
        emit_space(e);
        smew_sql_write_node(e, node->child);
    } else {
        return false;
    }
    return true;
}

/* ---- Formats. ---- */

static const char *format_of(const sql_node *node) {
    switch (node->kind) {
    case N_CAST:
        return *node->text == ':'                  ? "$c::$c"
               : smew_sql_node_is(node, "CONVERT") ? "$t($c, $c)"
                                                   : "$t($c AS $c)";
    case N_OFFSET: return *node->text == ',' ? "LIMIT $c," : "$t $*";
    case N_LIMIT: return *node->text == ',' ? "$*" : "$t $*";
    default: return sql_node_formats[node->kind];
    }
}

static bool starts_with_operator(const sql_node *node) {
    while (node->child && sql_node_formats[node->kind][1] == 'c') node = node->child;
    return node->kind == N_UNARY || node->kind == N_STAR || node->kind == N_POSITION;
}

static char last_written(const sql_emitter *e) { return e->out.len ? e->out.ptr[e->out.len - 1] : '\0'; }

/* Whether the node, just written, ends in a number that a dot would become part of. */
static bool would_take_dot(const sql_emitter *e, const sql_node *node) {
    if (e->dialect != SMEW_SQL_DUCKDB || !(ascii_is_digit(last_written(e)) || last_written(e) == '.'))
        return false;
    while (node->child)
        for (node = node->child; node->next;) node = node->next;
    return node->kind == N_NUMBER || node->kind == N_POSITION || node->kind == N_PARAMETER;
}

static void write_separator(sql_emitter *e, char code, const sql_node *parent, const sql_node *child) {
    if (code == '.') {
        bool would_be_number = ascii_is_digit(*child->text) && last_written(e) == '`';
        emit_text(e, would_be_number ? STR(". ") : STR("."));
    } else if (code == ':') {
        emit_text(e, last_written(e) == ':' ? STR(" :") : STR(":"));
    } else {
        if (code == '*' && child->after_comma) emit_text(e, STR(","));
        emit_space(e);
        if (code == 'i') emit_text(e, sql_node_text(parent));
        emit_space(e);
    }
}

/* Writes what one $ code stands for, and returns the first child that is still to be written. */
static const sql_node *write_code(sql_emitter *e, char code, const sql_node *node, const sql_node *child) {
    switch (code) {
    case '<': e->space &= node->after_comma; return child;
    case '~':
        if (node->length > 1 || starts_with_operator(child)) emit_space(e);
        return child;
    case 'q':
        for (; child && child->kind == N_NAME; child = child->next) {
            if (child != node->child) write_separator(e, '.', node, child);
            smew_sql_write_node(e, child);
        }
        if (child != node->child) emit_text(e, STR("."));
        return child;
    case 'w':
    case 'c':
        if (!child || (code == 'w' && child->kind != N_WITH)) return child;
        smew_sql_write_node(e, child);
        if ((node->kind == N_FIELD || node->kind == N_METHOD) && would_take_dot(e, child)) emit_space(e);
        return child->next;
    default:
        for (const sql_node *first = child; child; child = child->next) {
            if (child != first) write_separator(e, code, node, child);
            smew_sql_write_node(e, child);
        }
        return NULL;
    }
}

static void write_format(sql_emitter *e, const sql_node *node) {
    const sql_node *child = node->child;
    for (const char *format = format_of(node); *format; format++) {
        char c = *format;
        if (c == ' ') {
            emit_space(e);
        } else if (c != '$') {
            if (c == ')' || c == ']' || c == '}') e->space = false;
            emit_text(e, (str){format, 1});
            e->tight = c == '(' || c == '[' || c == '{';
        } else if (*++format != 't') {
            child = write_code(e, *format, node, child);
        } else if (node->length) {
            emit_text(e, sql_node_text(node));
        } else {
            format += format[1] == ' ';
        }
    }
    e->space = false;
}

void smew_sql_write_default(smew_sql_emitter *e, const sql_node *node) {
    const smew_sql_visit *outer = e->visit, visit = {node, outer};
    if (!outer || outer->node != node) e->visit = &visit;
    smew_sql_mode mode = e->options.mode;
    if (mode == SMEW_SQL_BINDINGS && node->kind == N_PARAMETER)
        sql_emit_value(e, node->parameter, place_of(e->visit));
    else if (mode != SMEW_SQL_DIGEST || !write_digest(e, node))
        write_format(e, node);
    e->visit = outer;
}

void smew_sql_write_node(smew_sql_emitter *e, const sql_node *node) {
    const smew_sql_visit *outer = e->visit, visit = {node, outer};
    e->visit = &visit;
    bool enclose =
        e->options.parenthesize && outer && is_operation(node) && is_operation(outer->node) &&
        (outer->node->kind != N_IN || outer->node->child == node); /* after IN they would make a list */
    if (enclose) {
        emit_text(e, STR("("));
        e->tight = true;
    }
    if (!e->options.rewrite || !e->options.rewrite(e, node, e->options.context))
        smew_sql_write_default(e, node);
    if (enclose) emit_text(e, STR(")"));
    e->visit = outer;
}

void smew_sql_write_text(smew_sql_emitter *e, const char *text, size_t length) {
    emit_text(e, (str){text, length});
}

smew_sql_output smew_sql_emit(smew_sql_emitter *e, const smew_sql_statement *statement,
                              const smew_sql_emit_options *options) {
    if (e->out.failed || e->out.capacity > KEPT_BYTES_MAX) buf_free(&e->out);
    *e = (sql_emitter){
        .out = {e->out.ptr, 0, e->out.capacity, false}, .tight = true, .dialect = statement->dialect};
    if (options) e->options = *options;
    if (statement->status == SMEW_SQL_ERROR && e->options.mode != SMEW_SQL_DIGEST)
        e->error = statement->error;
    else if (e->options.mode == SMEW_SQL_BINDINGS && e->options.value_count != statement->parameter_count)
        e->error = "the number of values differs from the number of parameters";
    else if (statement->tree)
        smew_sql_write_node(e, statement->tree);
    else
        sql_emit_tokens(e, statement);
    const char *text = buf_cstr(&e->out);
    if (e->out.failed) e->error = "out of memory";
    return e->error ? (smew_sql_output){.error = e->error}
                    : (smew_sql_output){.text = text, .length = e->out.len};
}
