/* json_paths.c: the paths that start with $: MySQL's, and the common part of PostgreSQL's jsonpath. */

#include "query/dialect/cursor.h"
#include "query/dialect/json.h"

typedef struct {
    helper_call *call;
    bool is_lax; /* PostgreSQL's way: an array stands for its items where an object is wanted, and a value for
                    an array */
    buf found;   /* of str */
} search;

static void refuse_path(helper_call *call) { helper_fail(call, "this JSON path is not supported"); }

/* Takes what is inside parentheses, once the first has been taken. */
static str take_condition(helper_call *call, str *path) {
    const char *start = path->ptr;
    while (path->len && !cursor_is_at(*path, "()"))
        if (starts(*path, '"'))
            span_take_value(path);
        else
            cursor_take(path, 1);
    str condition = str_between(start, path->ptr);
    if (!cursor_accept(path, ')')) refuse_path(call);
    return condition;
}

span_step span_take_step(helper_call *call, str *path) {
    span_step step = {*cursor_take(path, 1).ptr, .text = STR("")};
    bool is_valid = true;
    *path = str_trim(*path);
    if (step.kind == '[') {
        str inside = str_trim(str_take_until(path, ']', &is_valid));
        step.is_wild = str_equal(inside, STR("*"));
        bool is_from_end = str_starts_with(inside, STR("last"));
        inside = str_trim(str_skip(inside, is_from_end ? strlen("last") : 0));
        int64_t sign = cursor_sign(&inside);
        inside = str_trim(inside);
        str digits = cursor_digits(&inside, inside.len);
        step.index = sign * helper_integer(digits) - is_from_end;
        step.is_negative = sign < 0 && !is_from_end;
        is_valid &= step.is_wild || (!inside.len && (is_from_end ? step.index < 0 : digits.len > 0));
    } else if (step.kind == '?') {
        is_valid = cursor_accept(path, '(');
        step.text = take_condition(call, path);
    } else if (step.kind == '*' ||
               (step.kind == '.' && str_starts_with(*path, STR("**")) && cursor_accept(path, '*'))) {
        is_valid = cursor_accept(path, '*');
        step.kind = '*';
    } else if (step.kind == '.' && starts(*path, '"')) {
        step.text = span_take_value(path);
    } else {
        size_t len = starts(*path, '*');
        step.is_wild = len;
        while (!step.is_wild && len < path->len && !cursor_is_at(str_skip(*path, len), ".[*?( =<>!&|")) len++;
        step.text = cursor_take(path, len);
        is_valid = step.kind == '.' && len;
    }
    *path = str_trim(*path);
    if (!is_valid) refuse_path(call);
    return step;
}

/* To PostgreSQL, $.a-1 is arithmetic and not a name. */
static void take_known_step(helper_call *call, str *path, bool is_lax) {
    span_step step = span_take_step(call, path);
    if (!is_lax || step.kind != '.' || step.is_wild || starts(step.text, '"')) return;
    for (str rest = step.text; rest.len; rest = str_skip(rest, 1))
        if (!cursor_is_word_character(*rest.ptr) && *rest.ptr != '_' && !(*rest.ptr & 0x80))
            refuse_path(call);
}

/* ---- Filters: comparisons of @ and its steps with a constant, joined by && and || ---- */

static void follow(search *s, str value, str path, int depth);

static bool compares(helper_call *call, str value, str op, str constant) {
    buf keys[2] = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        helper_call part = {.out = &keys[i]};
        span_put_key(&part, i ? constant : value, 1);
        if (*part.failure) refuse_path(call);
    }
    str a = buf_str(&keys[0]), b = buf_str(&keys[1]);
    int order = memcmp(a.ptr, b.ptr, a.len < b.len ? a.len : b.len);
    bool is_unequal = str_equal(op, STR("!=")) || str_equal(op, STR("<>"));
    bool holds = *a.ptr != *b.ptr ? is_unequal && (starts(value, 'n') || starts(constant, 'n'))
                 : is_unequal     ? order != 0
                                  : memchr(op.ptr,
                                       order < 0   ? '<'
                                           : order > 0 ? '>'
                                                       : '=',
                                           op.len) != NULL;
    buf_free(&keys[0]);
    buf_free(&keys[1]);
    return holds;
}

static bool is_comparison(str op) {
    static const char *const known[] = {"==", "!=", "<>", "<", "<=", ">", ">="};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (str_equal(op, str_of(known[i]))) return true;
    return false;
}

static bool take_comparison(search *s, str value, str *rest, int depth) {
    *rest = str_trim(*rest);
    if (!cursor_accept(rest, '@')) refuse_path(s->call);
    *rest = str_trim(*rest);
    const char *start = rest->ptr;
    while (cursor_is_at(*rest, ".[")) take_known_step(s->call, rest, true);
    search inner = {s->call, .is_lax = true};
    follow(&inner, value, str_trim(str_between(start, rest->ptr)), depth + 1);
    for (start = rest->ptr; cursor_is_at(*rest, "=<>!");) cursor_take(rest, 1);
    str op = str_between(start, rest->ptr), constant = span_take_value(rest);
    if (!is_comparison(op) || !constant.len || is_container(constant)) refuse_path(s->call);
    bool holds = false;
    for (size_t i = 0; i < BUF_COUNT(inner.found, str) && !*s->call->failure; i++) {
        str found = BUF_ITEMS(inner.found, str)[i];
        for (members m = starts(found, '[') ? members_of(found) : (members){.rest = found}; next_member(&m);)
            holds |= compares(s->call, m.value, op, constant);
    }
    s->found.failed |= inner.found.failed;
    buf_free(&inner.found);
    return holds;
}

static bool passes(search *s, str value, str rest, int depth) {
    bool any = false, all = true;
    while (!*s->call->failure) {
        all &= take_comparison(s, value, &rest, depth);
        rest = str_trim(rest);
        if (!rest.len) break;
        bool is_or = str_starts_with(rest, STR("||"));
        if (!is_or && !str_starts_with(rest, STR("&&"))) refuse_path(s->call);
        any |= is_or && all;
        all |= is_or;
        rest = str_skip(rest, *s->call->failure ? 0 : 2);
    }
    return any || all;
}

/* ---- Following ---- */

static void follow_step(search *s, str value, span_step step, str path, int depth) {
    buf scratch = {0};
    if (step.kind == '*') {
        follow(s, value, path, depth + 1);
        for (members m = members_of(value); !is_too_deep(s->call, depth) && next_member(&m);)
            follow_step(s, m.value, step, path, depth + 1);
    } else if (step.kind == '?') {
        if (passes(s, value, step.text, depth)) follow(s, value, path, depth + 1);
    } else if (step.kind == '[' && !starts(value, '[')) {
        if (step.is_wild ? s->is_lax : !step.index || (s->is_lax && step.index == -1 && !step.is_negative))
            follow(s, value, path, depth + 1);
    } else if (step.is_wild) {
        for (members m = members_of(value); m.has_keys == (step.kind == '.') && next_member(&m);)
            follow(s, m.value, path, depth + 1);
    } else if (!step.is_negative || !s->is_lax) {
        follow(s,
               step.kind == '[' ? span_find_item(value, step.index)
                                : span_find_field(value, span_text_of(step.text, &scratch)),
               path, depth + 1);
    }
    buf_free(&scratch);
}

static void follow(search *s, str value, str path, int depth) {
    if (!value.len || is_too_deep(s->call, depth)) return;
    if (!path.len) return buf_write(&s->found, &value, sizeof value);
    span_step step = span_take_step(s->call, &path);
    /* Each further ** would multiply the work. */
    if ((step.kind == '?' && !s->is_lax) || (step.kind == '*' && memmem(path.ptr, path.len, "**", 2)))
        refuse_path(s->call);
    if (*s->call->failure) return;
    bool unwraps = s->is_lax && starts(value, '[') && (step.kind == '.' || step.kind == '?');
    for (members m = members_of(value); unwraps && next_member(&m);)
        follow_step(s, m.value, step, path, depth);
    if (!unwraps) follow_step(s, value, step, path, depth);
}

/* The arguments after the document are paths. */
static search find_all(helper_call *call, bool is_lax) {
    search s = {call, .is_lax = is_lax};
    for (size_t i = 1; i < call->count; i++) {
        str path = str_trim(call->args[i]);
        if (!cursor_accept(&path, '$')) helper_fail(call, "a JSON path must start with $");
        path = str_trim(path);
        for (str rest = path; rest.len && !*call->failure;) /* even where no value leads */
            take_known_step(call, &rest, is_lax);
        follow(&s, whole(call->args[0]), path, 0);
    }
    return s;
}

static void give_found(helper_call *call, search *s, bool as_array) {
    if (as_array) buf_put(call->out, '[');
    for (size_t i = 0; i < BUF_COUNT(s->found, str); i++) {
        if (i) buf_append(call->out, STR(", "));
        span_put_value(call, BUF_ITEMS(s->found, str)[i], false, 0);
    }
    if (as_array) buf_put(call->out, ']');
    call->out->failed |= s->found.failed;
    buf_free(&s->found);
}

void jsonb_mysql_extract(helper_call *call) {
    search s = find_all(call, false);
    bool gives_many = call->count > 2;
    for (str path = str_skip(str_trim(call->args[1]), !*call->failure); path.len && !*call->failure;) {
        span_step step = span_take_step(call, &path);
        gives_many |= step.is_wild || step.kind == '*';
    }
    call->is_null = !s.found.len;
    give_found(call, &s, gives_many);
}

void jsonb_mysql_matches(helper_call *call) {
    search s = find_all(call, false);
    give_found(call, &s, true);
}

void jsonb_matches(helper_call *call) {
    search s = find_all(call, true);
    give_found(call, &s, true);
}
