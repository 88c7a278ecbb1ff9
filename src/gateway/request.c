#include "gateway/request.h"

#include <jansson.h>
#include <math.h>

#include "base/number.h"
#include "graphql/report.h"
#include "shred/scan.h"

static str text_of(const json_t *string) {
    return (str){json_string_value(string), json_string_length(string)};
}

/* JSON has one kind of number, so 1.0 is an integer, as far as a double holds those exactly. */
static void read_number(const json_t *json, arena *a, graphql_value *v) {
    char digits[NUMBER_TEXT_MAX];
    double real = json_real_value(json);
    bool is_whole = real == trunc(real) && fabs(real) < 0x1p53;
    int64_t whole = json_is_integer(json) ? json_integer_value(json) : is_whole ? (int64_t)real : 0;
    v->kind = is_whole ? GRAPHQL_INT : GRAPHQL_FLOAT;
    v->text = arena_copy(
        a, (str){digits, is_whole ? number_write_integer(digits, whole) : number_write_double(digits, real)});
}

/* NULL if it nests too deeply or memory runs out. */
static graphql_value *read_value(json_t *json, unsigned depth, arena *a) {
    graphql_value *v = arena_alloc(a, 1, sizeof *v);
    if (!v || depth > LEXER_MAX_NESTING) return NULL;
    graphql_value **link = &v->first;
    if (json_is_number(json)) read_number(json, a, v);
    if (json_is_string(json)) *v = (graphql_value){GRAPHQL_STRING, .text = arena_copy(a, text_of(json))};
    if (json_is_boolean(json))
        *v = (graphql_value){GRAPHQL_BOOLEAN, .text = json_is_true(json) ? STR("true") : STR("false")};
    if (json_is_array(json)) v->kind = GRAPHQL_LIST;
    if (json_is_object(json)) v->kind = GRAPHQL_OBJECT;
    for (size_t i = 0; i < json_array_size(json); i++, link = &(*link)->next)
        if (!(*link = read_value(json_array_get(json, i), depth + 1, a))) return NULL;
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at), link = &(*link)->next) {
        if (!(*link = read_value(json_object_iter_value(at), depth + 1, a))) return NULL;
        (*link)->name = arena_copy(a, str_of(json_object_iter_key(at)));
    }
    return a->failed ? NULL : v;
}

static smew_status parse(str text, const char *what, json_t **out, smew_error *err) {
    json_error_t fault;
    if (str_starts_with(text, STR("\uFEFF"))) text = str_skip(text, STR("\uFEFF").len);
    if ((*out = json_loadb(text.ptr, text.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, &fault))) return SMEW_OK;
    err_fill(err, SMEW_INVALID, -1, "Could not read %s as JSON: %s, on line %d.", what, fault.text,
             fault.line);
    if (json_error_code(&fault) == json_error_numeric_overflow)
        err_hint(err, "Send so large a number as a string.");
    return SMEW_INVALID;
}

static bool is_absent(const json_t *json) { return !json || json_is_null(json); }

static smew_status read_variables(json_t *json, arena *a, graphql_request *out, smew_error *err) {
    if (is_absent(json)) return SMEW_OK;
    if (!json_is_object(json)) return err_set(err, SMEW_INVALID, -1, "\"variables\" must be an object.");
    if ((out->variables = read_value(json, 0, a))) return SMEW_OK;
    return a->failed
               ? err_no_memory(err)
               : err_set(err, SMEW_INVALID, -1, "A variable nests more than %d deep.", LEXER_MAX_NESTING);
}

static smew_status read_request(const json_t *json, arena *a, graphql_request *out, smew_error *err) {
    const json_t *query = json_object_get(json, "query"), *name = json_object_get(json, "operationName");
    const json_t *extensions = json_object_get(json, "extensions");
    if (!json_is_string(query))
        return err_set(err, SMEW_INVALID, -1, "A request is an object with text under \"query\".");
    if (!is_absent(name) && !json_is_string(name))
        return err_set(err, SMEW_INVALID, -1, "\"operationName\" must be a string.");
    if (!is_absent(extensions) && !json_is_object(extensions))
        return err_set(err, SMEW_INVALID, -1, "\"extensions\" must be an object.");
    out->document = arena_copy(a, text_of(query));
    if (json_string_length(name)) out->operation_name = arena_copy(a, text_of(name));
    return a->failed ? err_no_memory(err) : read_variables(json_object_get(json, "variables"), a, out, err);
}

static smew_status make_room(gateway_requests *r, size_t count, smew_error *err) {
    if (!count || count > GATEWAY_MAX_BATCH)
        return err_set(err, SMEW_INVALID, -1, "A batch has from 1 to %d requests.", GATEWAY_MAX_BATCH);
    r->count = count;
    return (r->items = arena_alloc(&r->memory, count, sizeof *r->items)) ? SMEW_OK : err_no_memory(err);
}

smew_status gateway_read_body(str body, gateway_requests *out, smew_error *err) {
    json_t *json;
    smew_status rc = parse(body, "the body", &json, err);
    out->is_batch = json_is_array(json);
    if (!rc) rc = make_room(out, out->is_batch ? json_array_size(json) : 1, err);
    for (size_t i = 0; !rc && i < out->count; i++)
        rc = read_request(out->is_batch ? json_array_get(json, i) : json, &out->memory, &out->items[i], err);
    json_decref(json);
    return rc;
}

smew_status gateway_read_arguments(str query, str operation_name, str variables, gateway_requests *out,
                                   smew_error *err) {
    if (!query.ptr)
        return err_set(err, SMEW_INVALID, -1, "The URL has no \"query\". Try ?query={__typename}.");
    if (!scan_best()->is_utf8(query)) return err_set(err, SMEW_INVALID, -1, "The query is not valid UTF-8.");
    json_t *json = NULL;
    smew_status rc = make_room(out, 1, err);
    if (rc) return rc;
    *out->items = (graphql_request){.document = query,
                                    .operation_name = operation_name.len ? operation_name : (str){0}};
    if (variables.len) rc = parse(variables, "\"variables\"", &json, err);
    if (!rc) rc = read_variables(json, &out->memory, out->items, err);
    json_decref(json);
    return rc;
}

graphql_outcome gateway_answer(const graphql_schema *schema, void *context, gateway_requests *requests,
                               buf *out) {
    graphql_budget budget = GRAPHQL_FULL_BUDGET;
    graphql_outcome outcome = GRAPHQL_ANSWERED;
    for (size_t i = 0; i < requests->count; i++) {
        graphql_request request = requests->items[i];
        request.context = context;
        request.budget = &budget;
        if (requests->is_batch) buf_put(out, i ? ',' : '[');
        outcome = graphql_answer(schema, &request, out);
    }
    if (requests->is_batch) buf_put(out, ']');
    return requests->is_batch ? GRAPHQL_ANSWERED : outcome;
}

void gateway_put_failure(const smew_error *failure, const char *code, buf *out) {
    graphql_report report = {0};
    smew_error placeless = *failure;
    placeless.pos = -1;
    report_failure(&report, code, NULL, &placeless);
    buf_append(out, STR("{\"errors\":["));
    buf_append(out, buf_str(&report.errors));
    buf_append(out, STR("]}"));
    buf_free(&report.errors);
}
