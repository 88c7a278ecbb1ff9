/* json_changes.c: a JSON document with a member added, replaced or removed. The result has no set spacing. */
#include "base/json_text.h"
#include "query/dialect/cursor.h"
#include "query/dialect/json.h"

static void put_member(buf *out, str key, str value) {
    if (out->len && !strchr("[{", out->ptr[out->len - 1])) buf_put(out, ',');
    buf_append(out, key);
    if (key.len) buf_put(out, ':');
    buf_append(out, value);
}

static void put_items(buf *out, str value) {
    for (members m = starts(value, '[') ? members_of(value) : (members){.rest = value}; next_member(&m);)
        put_member(out, STR(""), m.value);
}

void jsonb_join(helper_call *call) {
    bool are_objects = starts(whole(call->args[0]), '{') && starts(whole(call->args[1]), '{');
    buf_put(call->out, are_objects ? '{' : '[');
    for (size_t i = 0; i < 2; i++) {
        if (!are_objects) put_items(call->out, whole(call->args[i]));
        for (members m = members_of(whole(call->args[i])); are_objects && next_member(&m);)
            put_member(call->out, m.key, m.value);
    }
    buf_put(call->out, are_objects ? '}' : ']');
}

/* The second argument is an array of the keys, or of the strings, to leave out. */
void jsonb_without(helper_call *call) {
    members m = members_of(whole(call->args[0]));
    buf scratch = {0};
    if (!m.rest.len) helper_fail(call, "cannot delete from scalar");
    buf_put(call->out, m.has_keys ? '{' : '[');
    while (next_member(&m)) {
        bool is_named = false;
        for (members names = members_of(whole(call->args[1])); !is_named && next_member(&names);)
            is_named = starts(names.value, '"') &&
                       span_has_text(m.has_keys ? m.key : m.value, span_text_of(names.value, &scratch));
        if (!is_named) put_member(call->out, m.key, m.value);
    }
    buf_put(call->out, m.has_keys ? '}' : ']');
    buf_free(&scratch);
}

static void put_without_nulls(helper_call *call, str value, int depth) {
    if (!is_container(value) || is_too_deep(call, depth)) return buf_append(call->out, value);
    members m = members_of(value);
    buf_put(call->out, *value.ptr);
    while (next_member(&m)) {
        if (m.has_keys && starts(m.value, 'n')) continue;
        put_member(call->out, m.key, STR(""));
        put_without_nulls(call, m.value, depth + 1);
    }
    buf_put(call->out, m.has_keys ? '}' : ']');
}

void jsonb_strip_nulls(helper_call *call) { put_without_nulls(call, whole(call->args[0]), 0); }

/* ---- At a path ---- */

typedef struct {
    str parent, found; /* either may be empty */
    str key;           /* for a new member of an object */
    bool is_before_all;
} place;

/* `how` has the letters of what may be done. To what is there: r replace, d delete, b and a insert before or
 * after, p push onto it. Where nothing is: c create. */
static void change(helper_call *call, place at, str how, str value) {
    str document = whole(call->args[0]);
    bool creates = !at.found.len && memchr(how.ptr, 'c', how.len) && is_container(at.parent);
    char action = (char)(at.found.len && how.len ? *how.ptr : 'c');
    if (action == 'c' && !creates) return buf_append(call->out, document);
    str old = action == 'r' || action == 'p' ? at.found : at.parent;
    call->is_null = !old.len;
    if (call->is_null) return;
    buf_append(call->out, str_between(document.ptr, old.ptr));
    if (action == 'r') {
        buf_append(call->out, value);
    } else if (action == 'p') {
        buf_put(call->out, '[');
        put_items(call->out, old);
        put_member(call->out, STR(""), value);
        buf_put(call->out, ']');
    } else {
        members m = members_of(old);
        buf_put(call->out, m.has_keys ? '{' : '[');
        if (creates && at.is_before_all) put_member(call->out, STR(""), value);
        while (next_member(&m)) {
            bool is_found = !creates && m.value.ptr == at.found.ptr;
            if (is_found && action == 'b') put_member(call->out, m.key, value);
            if (!is_found || action != 'd') put_member(call->out, m.key, m.value);
            if (is_found && action == 'a') put_member(call->out, m.key, value);
        }
        if (creates && !at.is_before_all) put_member(call->out, m.has_keys ? at.key : STR(""), value);
        buf_put(call->out, m.has_keys ? '}' : ']');
    }
    buf_append(call->out, str_between(old.ptr + old.len, document.ptr + document.len));
}

/* From a document, an array of steps, what to do, and a value. */
void jsonb_change(helper_call *call) {
    buf scratch = {0};
    place at = {STR(""), .found = whole(call->args[0])};
    if (!is_container(at.found)) helper_fail(call, "cannot change a path in a scalar");
    members path = members_of(whole(call->args[1]));
    while (next_member(&path)) {
        str step = span_text_of(path.value, &scratch);
        if (!starts(path.value, '"')) helper_fail(call, "a path element is null");
        if (starts(at.found, '[') && !span_is_index(step))
            helper_fail(call, "path element is not an integer: \"%.*s\"", STR_ARG(step));
        at = (place){at.found, span_find_step(at.found, step), path.value,
                     starts(at.found, '[') && starts(step, '-')};
    }
    buf_free(&scratch);
    if (at.found.len && starts(at.parent, '{') && cursor_is_at(call->args[2], "ab"))
        helper_fail(call, "cannot replace existing key");
    change(call, at, at.parent.len ? call->args[2] : STR(""), whole(call->args[3]));
}

/* The same, with a path that starts with $. */
void jsonb_mysql_change(helper_call *call) {
    buf scratch = {0}, key = {0};
    place at = {STR(""), .found = whole(call->args[0])};
    str path = str_trim(call->args[1]), how = call->args[2];
    if (!cursor_accept(&path, '$')) helper_fail(call, "a JSON path must start with $");
    while (path.len && !*call->failure) {
        span_step step = span_take_step(call, &path);
        if (step.is_wild || step.kind == '*' || step.kind == '?')
            helper_fail(call, "a JSON path that changes a value cannot have wildcards");
        bool is_lone =
            step.kind == '[' && at.found.len && !starts(at.found, '['); /* it counts as an array of itself */
        if (is_lone && step.index && !path.len && memchr(how.ptr, 'c', how.len))
            how = STR("p");
        else if (is_lone && (step.index || (!path.len && starts(how, 'd'))))
            at = (place){STR(""), .found = STR("")};
        if (is_lone) continue;
        str name = span_text_of(step.text, &scratch);
        key.len = 0;
        json_put_string(&key, name);
        at = step.kind == '[' ? (place){at.found, .found = span_find_item(at.found, step.index)}
                              : (place){starts(at.found, '{') ? at.found : STR(""),
                                        span_find_field(at.found, name), .key = buf_str(&key)};
    }
    change(call, at, how, whole(call->args[3]));
    call->is_null |= starts(how, 'p') ? !at.found.len : starts(how, 'b') && starts(at.parent, '{');
    call->out->failed |= scratch.failed || key.failed;
    buf_free(&scratch);
    buf_free(&key);
}
