#include <stdlib.h>

#include "base/clock.h"
#include "gateway/arweave/merge.h"

#define RETRY_PAUSE (60 * CLOCK_SECOND)

static smew_status check_sources(arweave *g, smew_error *err) {
    export_listing *listing = NULL;
    live_files live = {.deadline = INT64_MAX};
    smew_status rc = exports_list(&g->exports, &listing, err);
    if (!rc && (rc = live_open(&live, g->options.sqlite, err)))
        err_hint(err, "The folder %s should hold core.db and bundles.db.", g->options.sqlite);
    live_close(&live);
    exports_release(listing);
    return rc;
}

smew_status arweave_open(const arweave_options *options, arweave **out, smew_error *err) {
    arweave *g = calloc(1, sizeof *g);
    if (!g) return err_no_memory(err);
    g->options = *options;
    g->exports.root = options->parquet;
    smew_status rc = (g->schema = arweave_schema()) ? check_sources(g, err) : err_no_memory(err);
    if (!rc && options->trusted_node)
        rc = node_open(options->trusted_node, options->node_timeout_ms, &g->node, err);
    if (rc) arweave_close(g);
    *out = rc ? NULL : g;
    return rc;
}

void arweave_close(arweave *g) {
    if (!g) return;
    node_close(g->node);
    exports_release(g->exports.latest);
    schema_free(g->schema);
    buf_free(&g->index.pieces);
    buf_free(&g->failed_spans);
    free(g);
}

graphql_outcome arweave_answer(arweave *g, duckdb_connection con, gateway_requests *requests, buf *out,
                               smew_error *failure) {
    arweave_request request = {.gateway = g, .con = con};
    graphql_outcome outcome = gateway_answer(g->schema, &request, requests, out);
    *failure = request.failure;
    return outcome;
}

static bool is_waiting(arweave *g, const export_span *span) {
    for (size_t i = 0; i < BUF_COUNT(g->failed_spans, uint64_t); i++)
        if (BUF_ITEMS(g->failed_spans, uint64_t)[i] == span->signature) return false;
    buf pieces = {0};
    bool is_indexed = index_find_pieces(&g->index, span, &pieces);
    buf_free(&pieces);
    return !is_indexed;
}

smew_status arweave_index_next(arweave *g, const index_builder *builder, arweave_progress *out,
                               smew_error *err) {
    *out = (arweave_progress){0};
    export_listing *listing = NULL;
    smew_status rc = exports_list(&g->exports, &listing, err);
    if (rc) return rc;
    rc = index_prune(&g->index, builder->writer, listing, err);
    if (clock_micros() > g->retry_at) g->failed_spans.len = 0;
    const export_files *table = &listing->tables[EXPORT_TRANSACTIONS];
    const export_span *newest = NULL;
    for (const export_span *span = table->spans; !rc && span < table->spans + table->span_count; span++) {
        if (!is_waiting(g, span)) continue;
        out->remaining += newest != NULL;
        newest = span;
    }
    if (newest) {
        *out = (arweave_progress){true, newest->low, newest->high, 0, out->remaining};
        rc = index_build(&g->index, builder, listing, newest, &out->rows, err);
        if (rc && !g->failed_spans.len) g->retry_at = clock_micros() + RETRY_PAUSE;
        if (rc) buf_write(&g->failed_spans, &newest->signature, sizeof newest->signature);
    }
    exports_release(listing);
    return rc;
}
