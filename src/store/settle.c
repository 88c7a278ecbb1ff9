/* settle.c: columns whose type is not the plan's alone to choose. A type that the user chose stays
 * wherever the values fit it exactly. Only DuckDB knows all its types, so such values go to it as JSON
 * text, and it is asked beforehand which of them fit. */
#include "base/json_text.h"
#include "store/loader.h"
#include "store/retype.h"

static const column_type json_type = {COLUMN_JSON, false};

static void put_is_misfit(sqlbuf *sql, const shred_column *c, str json) {
    sqlbuf_format(sql, "$q::VARCHAR <> 'null' AND (", json);
    retype_put_fitted(sql, json, plan_type_name(c), c->is_pinned ? FIT_CONVERTS : FIT_AS_IS);
    sqlbuf_raw(sql, ") IS NULL");
}

void loader_put_misfit(sqlbuf *sql, const shred_column *c, str json) {
    buf name = {0}, key = {0};
    arena scratch = {0};
    json_put_string(&key, fields_name(c->field, &scratch, &name));
    sqlbuf_raw(sql, ", CASE WHEN ");
    put_is_misfit(sql, c, json);
    sqlbuf_format(sql, " THEN $s || ':' || $q::VARCHAR END", buf_str(&key), json);
    sql->text.failed |= name.failed || key.failed || scratch.failed;
    buf_free(&name);
    buf_free(&key);
    arena_free(&scratch);
}

void loader_put_extra(sqlbuf *sql, str extra, str members) {
    sqlbuf_format(sql, "smew_extra($q::VARCHAR, '{' || concat_ws(','$q) || '}')", extra, members);
}

/* Counts the misfits among the column's stored values, or else among the load's. */
static smew_status count_misfits(loader *l, const shred_column *c, bool among_stored, int64_t *out,
                                 smew_error *err) {
    sqlbuf sql = {0}, name = {0};
    sqlbuf_raw(&sql, "SELECT count(*) FROM (SELECT ");
    if (among_stored) {
        sqlbuf_ident(&name, c->name);
        retype_put_widened(&sql, sqlbuf_part(&sql, &name), c->stored_type_name, json_type);
        sqlbuf_format(&sql, " AS v FROM $q", l->table_sql);
    } else {
        sqlbuf_format(&sql, "c$d AS v FROM ", (int64_t)c->index);
        feed_put_call(&sql, &l->offer);
    }
    sqlbuf_raw(&sql, ") WHERE ");
    put_is_misfit(&sql, c, STR("v"));
    sqlbuf_free(&name);
    return loader_ask(l, &sql, out, err);
}

static void note_misfits(loader *l, shred_column *c, int64_t count) {
    c->misfits += (uint64_t)count;
    l->plan.extra_counts.misfits += (uint64_t)count;
    l->sql_needs_extra |= count > 0;
}

static smew_status settle_stored_values(loader *l, shred_column *c, smew_error *err) {
    if (!c->pin || !plan_retypes(c)) return SMEW_OK;
    if (c->is_fixed)
        return err_set(err, SMEW_INVALID, -1,
                       "the column \"%.*s\" cannot become %.*s while a key, check or index depends on it",
                       STR_ARG(c->name), STR_ARG(c->pin->type_name));
    int64_t misfits;
    smew_status rc = count_misfits(l, c, true, &misfits, err);
    note_misfits(l, c, misfits);
    return rc;
}

static smew_status settle_new_values(loader *l, shred_column *c, smew_error *err) {
    if (!c->foreign_type.ptr && c->is_user_made && !c->pin && plan_retypes(c))
        c->foreign_type = c->stored_type_name;
    if (!c->foreign_type.ptr) return SMEW_OK;
    if (loader_adds_zone(c) && !(c->field->kinds & ~(1u << KIND_NULL | 1u << KIND_TIMESTAMP))) return SMEW_OK;
    column_type widened = c->type;
    int64_t misfits;
    c->type = json_type;
    smew_status rc = count_misfits(l, c, false, &misfits, err);
    if (!misfits || c->is_pinned || c->is_fixed) {
        note_misfits(l, c, misfits);
    } else {
        c->type = widened;
        c->foreign_type = (str){0};
    }
    return rc;
}

smew_status loader_settle_types(loader *l, smew_error *err) {
    smew_status rc = SMEW_OK;
    size_t count = plan_written_count(&l->plan);
    for (size_t i = 0; i < count && !rc; i++) {
        shred_column *c = plan_written(&l->plan, i);
        if (c->pin) {
            bool is_foreign = !str_equal(c->pin->type_name, str_of(column_type_name(c->type)));
            c->foreign_type = is_foreign ? c->pin->type_name : (str){0};
        }
        rc = settle_stored_values(l, c, err);
        if (!rc) rc = settle_new_values(l, c, err);
        const catalog_column *facts = c->owner;
        if (!rc && facts && facts->default_sql.ptr && !plan_add_presence(&l->plan, c))
            rc = err_no_memory(err);
    }
    return rc;
}
