#include "gateway/tables/tables.h"

#include "base/json_text.h"
#include "gateway/tables/read.h"

static smew_status give_table_names(graphql_call *call) {
    buf names = {0};
    buf_put(&names, '[');
    for (const graphql_member *m = call->schema->query->members.first; m; m = m->next) {
        if (m->data && names.len > 1) buf_put(&names, ',');
        if (m->data) json_put_string(&names, m->name);
    }
    buf_put(&names, ']');
    return graphql_give_json(call, buf_keep(&names, call->memory));
}

smew_status resolve_table(graphql_call *call, smew_error *err) {
    if (!call->step->field->data) return give_table_names(call);
    const table_page *page;
    read_begin(call->context, call->step);
    smew_status rc = page_read(call, &page, err);
    return rc ? rc : graphql_give_object(call, page);
}

smew_status resolve_connection(graphql_call *call, smew_error *err) {
    if (graphql_is(call, "pageInfo")) return graphql_give_object(call, call->object);
    return call->step->field->is_read ? totals_resolve(call, err) : page_give_rows(call, call->object);
}

static smew_status take_catalog(tables_desk *desk, duckdb_connection con, table_catalog **out,
                                smew_error *err) {
    uint64_t version;
    smew_status rc = catalog_read_version(con, &version, err);
    if (rc) return rc;
    pthread_mutex_lock(&desk->lock);
    if (!desk->catalog || desk->catalog->version != version) {
        catalog_release(desk->catalog);
        rc = catalog_build(con, version, &desk->catalog, err);
    }
    if ((*out = desk->catalog)) desk->catalog->users++;
    pthread_mutex_unlock(&desk->lock);
    return rc;
}

smew_status tables_answer(tables_desk *desk, query_session *session, gateway_requests *requests, buf *out,
                          graphql_outcome *outcome, smew_error *err) {
    duckdb_connection con = query_connection(session);
    table_catalog *catalog = NULL;
    smew_status rc = db_run_text(con, "BEGIN TRANSACTION READ ONLY", err);
    if (!rc) rc = take_catalog(desk, con, &catalog, err);
    if (rc) return rc;
    table_read read = {.session = session, .catalog = catalog};
    *outcome = gateway_answer(catalog->schema, &read, requests, out);
    read_end(&read);
    catalog_release(catalog);
    *err = read.failure;
    return SMEW_OK;
}

void tables_close_desk(tables_desk *desk) { catalog_release(desk->catalog); }
