/* variant.c: a column `c` keeps its text, and `c_variant` gets the same document as a VARIANT. Any table that
 * has such a pair is written so, whoever asked for it, and so all processes agree. */
#include <unistd.h>

#include "shred/variant.h"
#include "store/ducklake/internal.h"
#include "store/retype.h"

#define SUFFIX "_variant"

static const column_type json_type = {COLUMN_JSON, false};

struct feed_guard {
    pthread_mutex_t lock; /* DuckDB's threads share it */
    variant_guard state;
};

static bool is_variant(const shred_column *c) { return str_equal(c->foreign_type, STR("VARIANT")); }

static bool has_suffix(str name) {
    return name.len >= strlen(SUFFIX) &&
           str_equal_fold(str_skip(name, name.len - strlen(SUFFIX)), STR(SUFFIX));
}

static str companion_name(str source, arena *a) {
    buf name = {0};
    buf_printf(&name, "%.*s" SUFFIX, STR_ARG(source));
    return buf_keep(&name, a);
}

static const shred_field *find_field(const shred_fields *fields, str name, arena *a) {
    const shred_field *found = fields_find(fields, name);
    buf spelling = {0};
    for (size_t i = 0; !found && i < BUF_COUNT(fields->all, shred_field *); i++) {
        const shred_field *field = BUF_ITEMS(fields->all, shred_field *)[i];
        if (field->first_seen && str_equal_fold(fields_name(field, a, &spelling), name)) found = field;
    }
    buf_free(&spelling);
    return found;
}

/* Strings are taken for documents in text. Anything else is pinned to JSON, which takes every later value. */
static void keep_whole(loader *l, const shred_field *field, buf *pins) {
    uint32_t typed = field ? field->kinds & ~(1u << KIND_NULL | 1u << KIND_STRING) : 0;
    if (!field || field->has_columns || fields_is_inside_map(field) || (!typed && !field->has_members))
        return;
    if (field->column && field->column->stored.typing != TYPING_NONE) return;
    buf name = {0};
    fields_name(field, &l->memory, &name);
    shred_pin pin = {buf_keep(&name, &l->memory), STR("JSON"), json_type};
    buf_write(pins, &pin, sizeof pin);
}

smew_status ducklake_prepare_variants(loader *l, buf *pins, smew_error *err) {
    shred_plan *plan = &l->plan;
    for (size_t i = 0; i < plan_column_count(plan); i++) {
        shred_column *c = plan_column(plan, i);
        if (!is_variant(c)) continue;
        if (c->field) l->changes->variants.renamed_keys += c->field->first_seen != 0;
        if (c->field) c->field->column = NULL;
        c->field = NULL;
        c->role = ROLE_RESERVED;
        c->is_unclaimed = c->holds_objects = false;
        if (has_suffix(c->name))
            keep_whole(l, fields_find(&plan->fields, (str){c->name.ptr, c->name.len - strlen(SUFFIX)}), pins);
    }
    for (size_t i = 0; i < l->request->lake.variant_count; i++) {
        str source = str_of(l->request->lake.variants[i]), name = companion_name(source, &l->memory);
        if (has_suffix(source))
            return err_set(err, SMEW_INVALID, -1,
                           "\"%.*s\" is named like a VARIANT companion, so it cannot have one",
                           STR_ARG(source));
        if (plan_find_column(plan, name)) continue;
        const shred_field *rival = find_field(&plan->fields, name, &l->memory);
        l->changes->variants.renamed_keys += rival && rival->first_seen;
        plan_reserve_name(plan, name);
        keep_whole(l, find_field(&plan->fields, source, &l->memory), pins);
    }
    return l->memory.failed ? err_no_memory(err) : SMEW_OK;
}

static const shred_column *column_named(const shred_plan *plan, str name) {
    for (size_t i = 0; i < plan_column_count(plan); i++)
        if (!plan_column(plan, i)->is_dropped && str_equal_fold(plan_column(plan, i)->name, name))
            return plan_column(plan, i);
    return NULL;
}

/* A source goes without if its companion's name is taken, or if it was stored as a column for each member. */
smew_status ducklake_add_companions(loader *l, smew_error *err) {
    for (size_t i = 0; i < l->request->lake.variant_count; i++) {
        str wanted = str_of(l->request->lake.variants[i]);
        const shred_column *source = column_named(&l->plan, wanted),
                           *companion = column_named(&l->plan, companion_name(wanted, &l->memory));
        const shred_field *field = source ? NULL : fields_find(&l->plan.fields, wanted);
        if (source && !companion)
            plan_add_reserved(&l->plan, companion_name(source->name, &l->memory), STR("VARIANT"));
        else if (companion ? !is_variant(companion) : field && field->has_members)
            l->changes->variants.schema_errors++;
    }
    return l->memory.failed || l->plan.fields.memory.failed || l->plan.columns.failed ? err_no_memory(err)
                                                                                      : SMEW_OK;
}

/* NULL unless `c` is a companion that this load fills. */
static const shred_column *source_of(const loader *l, const shred_column *c) {
    if (l->attempts->omits_companions || !is_variant(c) || !has_suffix(c->name)) return NULL;
    const shred_column *source = column_named(&l->plan, (str){c->name.ptr, c->name.len - strlen(SUFFIX)});
    return source && source->is_written ? source : NULL;
}

static void put_companion(sqlbuf *sql, const loader *l, const shred_column *c, const shred_column *source) {
    sqlbuf name = {0};
    str type = plan_type_name(source);
    sqlbuf_ident(&name, source->name);
    sqlbuf_raw(sql, ", smew_guard(TRY_CAST((");
    if (str_equal(type, STR("VARCHAR")) || str_equal(type, STR("JSON")))
        sqlbuf_trusted(sql, sqlbuf_part(sql, &name));
    else
        retype_put_widened(sql, sqlbuf_part(sql, &name), type, json_type);
    sqlbuf_format(sql, ")::VARCHAR AS JSON), $d, $d)::VARIANT AS $i", l->offer.ticket, (int64_t)source->index,
                  c->name);
    sqlbuf_free(&name);
}

/* A lost race, an outage or any other failure has other words. */
static bool is_hazard(smew_status rc, const smew_error *err) {
    return rc == SMEW_INVALID && strstr(err->message, "can't be cast") &&
           strstr(err->message, "out of range for the destination type");
}

smew_status ducklake_insert(loader *l, const store_rows *rows, smew_error *err) {
    struct feed_guard guard = {.lock = PTHREAD_MUTEX_INITIALIZER,
                               .state.is_inlined = rows->count <= store_ducklake(l->store)->inlined_variants};
    sqlbuf sql = {0};
    int fd;
    bool has_companions = false;
    sqlbuf_format(&sql, "INSERT INTO $q BY NAME SELECT *", l->storage_sql);
    for (size_t i = 0; i < plan_column_count(&l->plan); i++) {
        const shred_column *c = plan_column(&l->plan, i), *source = source_of(l, c);
        if (source) put_companion(&sql, l, c, source);
        has_companions |= source != NULL;
    }
    sqlbuf_raw(&sql, " FROM (");
    smew_status rc = loader_put_rows(l, rows, &sql, &fd, err);
    sqlbuf_raw(&sql, ")");
    l->offer.guard = &guard;
    if (!rc) rc = db_run(l->con, &sql, err);
    l->offer.guard = NULL;
    l->has_met_variant_hazard = has_companions && is_hazard(rc, err);
    l->changes->variants.coerced += guard.state.coerced;
    l->changes->variants.skipped += guard.state.skipped;
    variant_guard_free(&guard.state);
    sqlbuf_free(&sql);
    if (fd >= 0) close(fd);
    return rc;
}

/* ---- smew_guard(document, ticket, column) ---- */

static int64_t first_number(duckdb_data_chunk input, idx_t argument) {
    return *(const int64_t *)duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, argument));
}

static void guard_chunk(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
    const feed_offer *offer = feed_find(duckdb_scalar_function_get_extra_info(info), first_number(input, 1));
    if (!offer || !offer->guard) {
        duckdb_scalar_function_set_error(info, "smew_guard is for smew's own use, during a load");
        return;
    }
    const void *source = plan_written(offer->plan, (size_t)first_number(input, 2));
    variant_guard *guard = &offer->guard->state;
    duckdb_vector documents = duckdb_data_chunk_get_vector(input, 0);
    duckdb_vector_ensure_validity_writable(output);
    pthread_mutex_lock(&offer->guard->lock);
    for (idx_t row = 0; row < duckdb_data_chunk_get_size(input); row++) {
        str text = db_vector_text(documents, row);
        if (text.ptr) text = variant_guard_apply(guard, source, text);
        if (text.ptr)
            duckdb_vector_assign_string_element_len(output, row, text.ptr, text.len);
        else
            duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
    }
    if (variant_guard_has_failed(guard)) duckdb_scalar_function_set_error(info, "out of memory");
    pthread_mutex_unlock(&offer->guard->lock);
}

smew_status ducklake_register_guard(feed_desk *desk, duckdb_connection con, smew_error *err) {
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_logical_type json = duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR);
    duckdb_logical_type bigint = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
    duckdb_logical_type_set_alias(json, "JSON");
    duckdb_scalar_function_set_name(function, "smew_guard");
    duckdb_scalar_function_add_parameter(function, json);
    duckdb_scalar_function_add_parameter(function, bigint);
    duckdb_scalar_function_add_parameter(function, bigint);
    duckdb_scalar_function_set_return_type(function, json);
    duckdb_scalar_function_set_special_handling(function); /* it gives NULL for input that is not NULL */
    duckdb_scalar_function_set_volatile(function);         /* it counts */
    duckdb_scalar_function_set_extra_info(function, desk, NULL);
    duckdb_scalar_function_set_function(function, guard_chunk);
    duckdb_state state = duckdb_register_scalar_function(con, function);
    duckdb_destroy_logical_type(&json);
    duckdb_destroy_logical_type(&bigint);
    duckdb_destroy_scalar_function(&function);
    return state ? err_set(err, SMEW_INTERNAL, -1, "could not register smew_guard with DuckDB") : SMEW_OK;
}
