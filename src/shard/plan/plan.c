/* plan.c: runs the passes, for a plan or only for a route. */
#include "shard/plan/planner.h"
#include "shard/plan/route.h"

enum { FEW_ROWS = 1000 };

static smew_status outcome(planner *p, smew_error *err) {
    if (p->backend_status || (p->status && !p->only_routes)) {
        *err = p->error;
        return p->error.code;
    }
    if (!p->memory->failed) return SMEW_OK;
    return err_set(err, SMEW_LIMIT, -1, "the statement is too large, or too deeply nested, to plan in %d MiB",
                   PLAN_MAX_BYTES >> 20);
}

static smew_status analyse(planner *p, smew_error *err) {
    size_t budget = p->memory->budget;
    if (!budget) p->memory->budget = p->memory->used + PLAN_MAX_BYTES;
    p->dialect = p->request->parsed->dialect;
    plan_bind(p, p->request->root);
    lookup_free(&p->names);
    if (!outcome(p, err)) plan_analyse(p, p->root);
    p->memory->budget = budget;
    return outcome(p, err);
}

/* ---- Routes ---- */

/* Tables are counted apart from binding, so that one which the binder passed over is never taken for safe. */
typedef struct {
    size_t count, withs;
    bool is_mysql;
} table_tally;

static smew_sql_walk_step count_tables(const smew_sql_visit *visit, void *context) {
    const sql_node *node = visit->node, *parent = visit->parent ? visit->parent->node : NULL;
    const smew_sql_visit *above = visit->parent ? visit->parent->parent : NULL;
    table_tally *tally = context;
    tally->withs += node->kind == N_WITH;
    if (node->kind == N_LOCKING) return SMEW_SQL_WALK_SKIP_CHILDREN;
    if (node->kind != N_TABLE || !parent) return SMEW_SQL_WALK_ON;
    /* MySQL lists the tables that it deletes from by their names in the list that follows. */
    bool is_listed =
        parent->kind == N_DELETE ||
        (parent->kind == N_FROM && above && above->node->kind == N_DELETE && sql_find(above->node, N_USING));
    tally->count += !(tally->is_mysql && is_listed);
    return SMEW_SQL_WALK_ON;
}

static bool is_local_to_each(planner *p) {
    const plan_block *block = p->root->block;
    const sql_node *tree = p->request->root;
    if ((tree->kind != N_UPDATE && tree->kind != N_DELETE) || sql_find(tree, N_LIMIT) ||
        !block->source->ships)
        return false;
    EACH_CHILD (clause, p->root)
        if (clause->sql.kind != N_WHERE && !place_ships(p, block, block->source, clause, PLACE_TABLES))
            return false;
    return true;
}

smew_status shard_route(shard_client *client, const smew_sql_statement *parsed,
                        const shard_constants *constants, arena *a, shard_routing *out, smew_error *err) {
    plan_request request = {.client = client, .parsed = parsed, .root = parsed->tree, .constants = constants};
    planner p = {.memory = a, .request = &request, .only_routes = true};
    smew_status rc = analyse(&p, err);
    if (rc) return rc;
    shard_routed_table *tables = arena_raw(a, p.serial, sizeof *tables);
    if (!tables) return err_no_memory(err);
    *out = (shard_routing){.tables = tables, .has_nested_change = p.has_nested_change};
    size_t known = 0;
    for (const plan_relation *r = p.relations; r; r = r->next_in_statement) {
        known += r->table || r->cte;
        if (!r->table) continue;
        tables[out->table_count++] = (shard_routed_table){r->origin, r->table, r->backends};
        out->backends |= r->backends;
    }
    table_tally tally = {.is_mysql = p.dialect == SMEW_SQL_MYSQL};
    smew_sql_walk(parsed->tree, count_tables, &tally);
    /* From within an inner WITH, MariaDB may not see an outer one, and then reads a table of that name. */
    out->names_other_tables = tally.count != known || (tally.is_mysql && tally.withs > 1);
    out->is_confined = set_is_single(out->backends);
    out->is_local_to_each = !out->names_other_tables && !p.has_nested_change && is_local_to_each(&p);
    if (out->is_local_to_each) out->each = p.root->block->source->backends;
    return SMEW_OK;
}

/* ---- Plans ---- */

static void publish_fragment(planner *p, plan_fragment_sql *fragment, plan_fragment *out) {
    *out = (plan_fragment){.name = fragment->name, .backends = fragment->source->backends};
    fragment->public = out;
    out->is_reduced = fragment->is_grouped || (fragment->is_limited && fragment->limit <= FEW_ROWS);
    out->column_count = fragment->output_count;
    out->columns = arena_raw(p->memory, out->column_count, sizeof *out->columns);
    for (const plan_output *output = fragment->outputs; output && out->columns; output = output->next)
        out->columns[output->position] = output->column;
    for (smew_sql_dialect dialect = 0; dialect < COUNT_OF(out->sql); dialect++)
        if (cluster_speaking(client_cluster(p->request->client), out->backends, dialect))
            out->sql[dialect] = write_fragment(p, fragment, dialect);
}

static void publish_results(planner *p, shard_plan *out) {
    const plan_query *query = p->root->query;
    plan_result *results = arena_alloc(p->memory, query->columns.count, sizeof *results);
    if (!results || query->columns.is_open) return;
    out->results = results;
    out->result_count = query->columns.count;
    for (size_t i = 0; i < query->columns.count; i++) {
        const plan_output *origin = query->columns.items[i].origin;
        results[i] = (plan_result){query->columns.items[i].name, origin ? origin->fragment->public : NULL,
                                   origin ? origin->position : 0};
    }
}

smew_status plan_query_over_shards(const plan_request *request, arena *a, shard_plan *out, smew_error *err) {
    planner *p = arena_alloc(a, 1, sizeof *p);
    if (!p) return err_no_memory(err);
    *p = (planner){.memory = a, .request = request, .last_fragment = &p->fragments};
    smew_status rc = analyse(p, err);
    if (rc) return rc;
    plan_split(p);
    *out = (shard_plan){.fragments = arena_raw(a, p->fragment_count, sizeof *out->fragments),
                        .collations = p->collations,
                        .is_correlated = p->is_correlated,
                        .planner = p};
    if ((rc = outcome(p, err))) return rc;
    plan_mark_uses(p);
    for (plan_fragment_sql *fragment = p->fragments; fragment; fragment = fragment->next)
        publish_fragment(p, fragment, &out->fragments[out->fragment_count++]);
    publish_results(p, out);
    return outcome(p, err);
}

smew_status plan_write_merge(const shard_plan *plan, str *out, smew_error *err) {
    *out = write_merge(plan->planner);
    return outcome(plan->planner, err);
}
