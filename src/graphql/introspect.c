/* introspect.c: the types by which a schema describes itself, and the built-in directives. */
#include "graphql/call.h"

static const char definitions[] =
    "directive @include(if: Boolean!) on FIELD | FRAGMENT_SPREAD | INLINE_FRAGMENT\n"
    "directive @skip(if: Boolean!) on FIELD | FRAGMENT_SPREAD | INLINE_FRAGMENT\n"
    "directive @deprecated(reason: String = \"No longer supported\")\n"
    "  on FIELD_DEFINITION | ARGUMENT_DEFINITION | INPUT_FIELD_DEFINITION | ENUM_VALUE\n"
    "directive @specifiedBy(url: String!) on SCALAR\n"
    "type __Schema { description: String types: [__Type!]! queryType: __Type! mutationType: __Type\n"
    "  subscriptionType: __Type directives: [__Directive!]! }\n"
    "type __Type { kind: __TypeKind! name: String description: String specifiedByURL: String\n"
    "  fields(includeDeprecated: Boolean = false): [__Field!] interfaces: [__Type!] possibleTypes: "
    "[__Type!]\n"
    "  enumValues(includeDeprecated: Boolean = false): [__EnumValue!]\n"
    "  inputFields(includeDeprecated: Boolean = false): [__InputValue!] ofType: __Type isOneOf: Boolean }\n"
    "type __Field { name: String! description: String args(includeDeprecated: Boolean = false): "
    "[__InputValue!]!\n"
    "  type: __Type! isDeprecated: Boolean! deprecationReason: String }\n"
    "type __InputValue { name: String! description: String type: __Type! defaultValue: String\n"
    "  isDeprecated: Boolean! deprecationReason: String }\n"
    "type __EnumValue { name: String! description: String isDeprecated: Boolean! deprecationReason: String "
    "}\n"
    "type __Directive { name: String! description: String isRepeatable: Boolean!\n"
    "  locations: [__DirectiveLocation!]! args(includeDeprecated: Boolean = false): [__InputValue!]! }\n"
    "enum __TypeKind { SCALAR OBJECT INTERFACE UNION ENUM INPUT_OBJECT LIST NON_NULL }\n"
    "enum __DirectiveLocation { QUERY MUTATION SUBSCRIPTION FIELD FRAGMENT_DEFINITION FRAGMENT_SPREAD\n"
    "  INLINE_FRAGMENT VARIABLE_DEFINITION SCHEMA SCALAR OBJECT FIELD_DEFINITION ARGUMENT_DEFINITION "
    "INTERFACE\n"
    "  UNION ENUM ENUM_VALUE INPUT_OBJECT INPUT_FIELD_DEFINITION }";

static smew_status give_list(graphql_call *call, buf *items) {
    size_t count = BUF_COUNT(*items, graphql_result);
    str kept = buf_keep(items, call->memory);
    call->result = (graphql_result){
        .kind = RESULT_LIST, .items = (graphql_result *)(void *)kept.ptr, .count = kept.len ? count : 0};
    return SMEW_OK;
}

static void add_object(buf *items, const void *object) {
    buf_write(items, &(graphql_result){.kind = RESULT_OBJECT, .object = object}, sizeof(graphql_result));
}

static smew_status give_members(graphql_call *call, const graphql_members *members) {
    bool wants_all = graphql_text_is(graphql_given(&call->step->arguments, "includeDeprecated"), "true");
    buf items = {0};
    for (const graphql_member *m = members->first; m; m = m->next)
        if (wants_all || !m->deprecation.ptr) add_object(&items, m);
    return give_list(call, &items);
}

static smew_status resolve_schema(graphql_call *call, smew_error *err) {
    (void)err;
    if (graphql_is(call, "queryType")) return graphql_give_object(call, call->schema->query);
    if (graphql_is(call, "directives")) return give_members(call, &call->schema->directives);
    if (!graphql_is(call, "types")) return SMEW_OK;
    buf items = {0};
    for (const graphql_type *type = call->schema->first_type; type; type = type->next)
        add_object(&items, type);
    return give_list(call, &items);
}

static smew_status resolve_type(graphql_call *call, smew_error *err) {
    (void)err;
    static const char *const kinds[] = {"SCALAR", "OBJECT", "ENUM", "INPUT_OBJECT", "LIST", "NON_NULL"};
    static const char *const lists[] = {"", "fields", "enumValues", "inputFields", "", ""};
    const graphql_type *type = call->object;
    if (graphql_is(call, "kind")) return graphql_give_text(call, str_of(kinds[type->kind]));
    if (graphql_is(call, "name")) return graphql_give_text(call, type->name);
    if (graphql_is(call, "description")) return graphql_give_text(call, type->description);
    if (graphql_is(call, "ofType")) return graphql_give_object(call, type->of);
    if (graphql_is(call, lists[type->kind])) return give_members(call, &type->members);
    if (graphql_is(call, "interfaces") && type->kind == TYPE_OBJECT)
        return graphql_give_json(call, STR("[]"));
    if (graphql_is(call, "isOneOf") && type->kind == TYPE_INPUT) return graphql_give_boolean(call, false);
    return SMEW_OK;
}

static smew_status resolve_member(graphql_call *call, smew_error *err) {
    (void)err;
    const graphql_member *m = call->object;
    if (graphql_is(call, "name")) return graphql_give_text(call, m->name);
    if (graphql_is(call, "description")) return graphql_give_text(call, m->description);
    if (graphql_is(call, "type")) return graphql_give_object(call, m->type);
    if (graphql_is(call, "args")) return give_members(call, &m->arguments);
    if (graphql_is(call, "defaultValue")) return graphql_give_text(call, m->default_text);
    if (graphql_is(call, "isDeprecated")) return graphql_give_boolean(call, m->deprecation.ptr != NULL);
    if (graphql_is(call, "deprecationReason")) return graphql_give_text(call, m->deprecation);
    if (graphql_is(call, "isRepeatable")) return graphql_give_boolean(call, false);
    buf items = {0};
    for (const graphql_value *location = m->locations; location; location = location->next)
        buf_write(&items, &(graphql_result){.kind = RESULT_TEXT, .text = location->text},
                  sizeof(graphql_result));
    return give_list(call, &items);
}

smew_status introspect_root(graphql_call *call, smew_error *err) {
    (void)err;
    if (graphql_is(call, "__schema")) return graphql_give_object(call, call->schema);
    return graphql_give_object(call, schema_type(call->schema, call->step->arguments.first->text));
}

void introspect_define(graphql_schema *s) {
    static const char *const members[] = {"__Field", "__InputValue", "__EnumValue", "__Directive"};
    schema_define(s, definitions);
    graphql_type *schema = schema_type(s, STR("__Schema")), *type = schema_type(s, STR("__Type"));
    schema->resolve = resolve_schema;
    type->resolve = resolve_type;
    for (size_t i = 0; i < COUNT_OF(members); i++)
        schema_type(s, str_of(members[i]))->resolve = resolve_member;

    const graphql_type *text = type_wrap(&s->memory, schema_type(s, STR("String")), STR("!"));
    schema_add_member(s, &s->meta_fields, STR("__typename"), text);
    schema_add_member(s, &s->meta_fields, STR("__schema"), type_wrap(&s->memory, schema, STR("!")));
    schema_add_member(s, &schema_add_member(s, &s->meta_fields, STR("__type"), type)->arguments, STR("name"),
                      text);
}
