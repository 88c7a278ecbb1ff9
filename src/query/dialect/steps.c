/* steps.c: runs a statement that takes several of DuckDB's, all or none. */
#include "query/dialect/helpers.h"
#include "query/dialect/state.h"
#include "query/session_internal.h"

typedef struct {
    query_statement *s;
    const dialect_translation *translation;
    dialect_runner *run_last;
    void *context;
    bool counts;
    uint64_t changed, first_generated, last_given;
} progress;

static void drop_result(query_statement *s) {
    query_result_free(s->result);
    s->result = NULL;
}

static smew_status run_sql(progress *p, str sql, smew_error *err) {
    drop_result(p->s);
    if (p->run_last && !p->translation->has_steps) return p->run_last(p->s, p->translation, p->context, err);
    return session_run_text(p->s, sql, err);
}

static int64_t integer_at(const query_values *values, size_t row, buf *scratch) {
    return values_is_null(values, row) ? 0 : helper_integer(values_text(values, row, scratch));
}

void dialect_put_from_sequence(query_statement *s, sqlbuf *sql, str sequence) {
    str names[2] = {0}; /* its own, and its schema's */
    smew_sql_lexer lexer = query_lex(sequence);
    for (smew_sql_token token; (token = smew_sql_next_token(&lexer)).kind != SMEW_SQL_TOKEN_END;) {
        if (!tokens_is_name(token)) continue;
        names[1] = names[0];
        names[0] = query_unquote(s, token);
    }
    sqlbuf_format(sql,
                  " FROM (FROM system.main.duckdb_sequences() WHERE lower(sequence_name) = lower($s) AND ",
                  names[0]);
    if (names[1].ptr)
        sqlbuf_format(sql, "lower(schema_name) = lower($s)", names[1]);
    else
        sqlbuf_raw(sql, "in_search_path(database_name, schema_name)");
    sqlbuf_raw(sql, " ORDER BY temporary DESC, schema_name = current_schema() DESC LIMIT 1)");
}

/* The next value must be above every one that was given. */
static smew_status pass_value(query_statement *s, str sequence, int64_t highest, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_format(&sql, "SELECT setval($s, $d)", sequence, highest);
    dialect_put_from_sequence(s, &sql, sequence);
    sqlbuf_format(&sql, " WHERE coalesce(last_value, start_value - 1) < $d", highest);
    return db_run(s->con, &sql, err);
}

static smew_status read_returned(progress *p, const dialect_step *step, smew_error *err) {
    query_result *result = p->s->result;
    buf scratch = {0};
    int64_t highest = 0;
    smew_status rc;
    while (!(rc = query_result_next(result, err)) && result->rows) {
        for (size_t row = 0; row < result->rows; row++) {
            int64_t weight = integer_at(&result->columns[0], row, &scratch),
                    id = integer_at(&result->columns[1], row, &scratch);
            p->changed += (uint64_t)weight;
            if (id > highest) highest = id;
            if (id > 0) p->last_given = (uint64_t)id;
            if (step->generates && weight == 1 && (!p->first_generated || (uint64_t)id < p->first_generated))
                p->first_generated = (uint64_t)id;
        }
    }
    buf_free(&scratch);
    return !rc && step->sequence.ptr && highest ? pass_value(p->s, step->sequence, highest, err) : rc;
}

static smew_status run_step(progress *p, const dialect_step *step, int64_t round, smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_trusted(&sql, step->sql);
    if (step->after_round.ptr) sqlbuf_format(&sql, "$d$q", round, step->after_round);
    if (step->kind == STEP_OWN) return db_run(p->s->con, &sql, err);
    smew_status rc = buf_status(&sql.text, err);
    if (!rc) rc = run_sql(p, buf_str(&sql.text), err);
    sqlbuf_free(&sql);
    p->counts |= step->kind != STEP_PLAIN;
    if (!rc && step->kind == STEP_COUNTED) p->changed += p->s->result->changed_rows;
    return !rc && step->kind == STEP_RETURNING && p->s->result->column_count == 2
               ? read_returned(p, step, err)
               : rc;
}

static smew_status count_rounds(progress *p, str query, int64_t *rounds, smew_error *err) {
    buf scratch = {0};
    smew_status rc = run_sql(p, query, err);
    if (!rc) rc = query_result_next(p->s->result, err);
    *rounds = !rc && p->s->result->rows ? integer_at(p->s->result->columns, 0, &scratch) : 0;
    buf_free(&scratch);
    return rc;
}

smew_status dialect_run_steps(query_statement *s, const dialect_translation *translation,
                              dialect_runner *run_last, void *context, smew_error *err) {
    const struct dialect_steps *steps = translation->steps;
    progress p = {s, translation, run_last, .context = context};
    int64_t rounds = 1;
    smew_status rc = tables_await_loads(s, err);
    if (!rc) rc = query_begin(s, err);
    if (!rc && steps->items->rounds.ptr) rc = count_rounds(&p, steps->items->rounds, &rounds, err);
    for (int64_t round = 1; !rc && (round <= rounds || round == 1); round++)
        for (size_t i = 0; !rc && i < steps->count; i++) rc = run_step(&p, &steps->items[i], round, err);
    if (rc || (s->result && !p.counts)) return rc;
    drop_result(s);
    rc = p.counts ? query_give_count(s, p.changed, err) : query_give_nothing(s, err);
    if (rc) return rc;
    s->result->insert_id = p.first_generated ? p.first_generated : p.last_given;
    if (p.first_generated) s->session->dialect->last_insert_id = p.first_generated;
    return SMEW_OK;
}
