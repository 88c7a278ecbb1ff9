/* pipeline.c: shreds a load's sources on all its threads.
 *
 * Where a record starts cannot be known without reading all that comes before it. So each slice is
 * shredded on a guess, and the guess is checked when the slice's turn comes. After a wrong one the slice
 * is shredded again, behind whatever the slice before it left unconsumed. The result is thus always that
 * of one thread reading from start to end. */
#include <pthread.h>

#include "base/relay.h"
#include "ingest/faults.h"
#include "ingest/offer.h"
#include "ingest/outers.h"
#include "ingest/slicer.h"
#include "ingest/transform.h"
#include "otlp/columns.h"
#include "otlp/json.h"
#include "shred/scan.h"

enum { SLICE_BYTES = 1 << 20, SPOOL_BYTES = 192 << 20, SPOOL_SHARE_OF_LIMIT = 8 };

typedef struct {
    shred_options options;
    otlp_signal otlp;
    load_run *run;
    slicer slicer; /* belongs to `take` */
    atomic_bool has_failed;

    pthread_mutex_t news_lock;
    slicer_news news;

    /* These belong to `finish`. */
    shred_state state;
    buf unconsumed;
    size_t retry_size; /* shredding a long record's start again for every slice would be quadratic */
    fault_log faults;
    ingest_outers outers;
} pipeline;

typedef struct {
    slicer_slice taken;
    shredder *shredder;
    otlp_protobuf *protobuf;
    shred_output output;
    uint64_t lines;
} slice_worker;

static smew_status take_slice(void *context, void *worker, bool *found, smew_error *err) {
    pipeline *p = context;
    pthread_mutex_lock(&p->news_lock);
    slicer_news news = p->news;
    pthread_mutex_unlock(&p->news_lock);
    return slicer_next(&p->slicer, &news, &((slice_worker *)worker)->taken, found, err);
}

static smew_status shred_and_count(slice_worker *w, const shred_slice *slice, shred_state state,
                                   smew_error *err) {
    smew_status rc = shred(w->shredder, slice, state, &w->output, err);
    w->lines = scan_best()->count((str){slice->text.ptr, w->output.consumed}, slice->line_end);
    return rc;
}

static smew_status decode_protobuf(pipeline *p, slice_worker *w, smew_error *err) {
    if (!w->protobuf && !(w->protobuf = otlp_protobuf_new(p->otlp, p->options.max_depth)))
        return err_no_memory(err);
    smew_status rc = otlp_protobuf_decode(w->protobuf, &w->taken.slice, w->taken.position, &w->output, err);
    if (rc == SMEW_INVALID)
        err_prefix(err, "\"%s\" is not valid OTLP protobuf: ", p->slicer.sources[w->taken.source].name);
    if (rc) p->has_failed = true;
    return rc;
}

static smew_status shred_on_guess(void *context, void *worker, smew_error *err) {
    pipeline *p = context;
    slice_worker *w = worker;
    if (w->taken.is_protobuf) return decode_protobuf(p, w, err);
    if (!w->shredder && !(w->shredder = shredder_new(&p->options))) return err_no_memory(err);
    return w->taken.has_guess ? shred_and_count(w, &w->taken.slice, w->taken.state, err) : SMEW_OK;
}

static smew_status keep_unconsumed(pipeline *p, str rest, smew_error *err) {
    if (!p->unconsumed.len) {
        buf_append(&p->unconsumed, rest);
    } else {
        memmove(p->unconsumed.ptr, rest.ptr, rest.len);
        p->unconsumed.len = rest.len;
    }
    size_t past_limit = SHRED_MAX_RECORD + SCAN_PADDING;
    p->retry_size = 2 * rest.len < past_limit ? 2 * rest.len : past_limit;
    return buf_status(&p->unconsumed, err);
}

static smew_status accept_output(pipeline *p, const slice_worker *w, const shred_slice *slice,
                                 smew_error *err) {
    smew_status rc = faults_take(&p->faults, slice, &w->output, w->lines, err);
    if (!rc) rc = outers_take(&p->outers, &w->output, p->faults.rows, err);
    if (!rc) rc = keep_unconsumed(p, str_skip(slice->text, w->output.consumed), err);
    if (!rc && slice->is_last) rc = faults_end_source(&p->faults, err);
    p->state = w->output.state;
    p->run->rows_read = p->faults.rows->count;

    pthread_mutex_lock(&p->news_lock);
    p->news = (slicer_news){true, w->taken.source, p->state,
                            w->output.boundary.len ? w->output.boundary : p->news.boundary};
    pthread_mutex_unlock(&p->news_lock);
    return rc;
}

static smew_status accept_protobuf(pipeline *p, const slice_worker *w, smew_error *err) {
    smew_status rc =
        faults_take_protobuf(&p->faults, &w->taken.slice, w->taken.position.offset, &w->output, err);
    if (!rc) rc = outers_take(&p->outers, &w->output, p->faults.rows, err);
    p->run->rows_read = p->faults.rows->count;
    return rc;
}

static smew_status check_guess(pipeline *p, slice_worker *w, smew_error *err) {
    shred_slice slice = w->taken.slice;
    p->faults.receipt->bytes += slice.text.len;
    if (w->taken.is_first) {
        p->state = (shred_state){0};
        faults_begin_source(&p->faults, p->slicer.sources[w->taken.source].name);
    }
    if (w->taken.is_protobuf) return accept_protobuf(p, w, err);
    if (p->unconsumed.len) {
        buf_append(&p->unconsumed, slice.text);
        if (!slicer_pad(&p->unconsumed)) return err_no_memory(err);
        if (p->unconsumed.len < p->retry_size && !slice.is_last) return SMEW_OK;
        slice.text = buf_str(&p->unconsumed);
    }
    bool was_right =
        w->taken.has_guess && !p->unconsumed.len && memcmp(&w->taken.state, &p->state, sizeof p->state) == 0;
    smew_status rc = was_right ? SMEW_OK : shred_and_count(w, &slice, p->state, err);
    return rc ? rc : accept_output(p, w, &slice, err);
}

static smew_status finish_slice(void *context, void *worker, smew_error *err) {
    pipeline *p = context;
    smew_status rc = check_guess(p, worker, err);
    if (rc) p->has_failed = true; /* another thread may be waiting on a pipe */
    return rc;
}

static void free_worker(void *worker) {
    slice_worker *w = worker;
    buf_free(&w->taken.bytes);
    shredder_free(w->shredder);
    otlp_protobuf_free(w->protobuf);
    shred_output_free(&w->output);
}

smew_status ingest_measure(const ingest_request *request, load_run *run, smew_error *err) {
    uint64_t total = 0;
    bool is_known = true;
    for (size_t i = 0; i < request->source_count; i++) {
        uint64_t size;
        smew_status rc = input_measure(&request->sources[i], &size, err);
        if (rc) return rc;
        total += size;
        is_known &= size > 0 || !request->sources[i].path || strcmp(request->sources[i].path, "-") != 0;
    }
    run->bytes_total = is_known ? total : 0;
    return SMEW_OK;
}

smew_status ingest_shred(const ingest_request *request, uint32_t max_depth, const char *spill_folder,
                         load_run *run, store_rows *rows, ingest_receipt *receipt, smew_error *err) {
    static const relay_steps steps = {sizeof(slice_worker), take_slice, shred_on_guess, finish_slice,
                                      free_worker};
    uint64_t share = request->memory_limit / SPOOL_SHARE_OF_LIMIT;
    rows->spool = (spool){.folder = spill_folder, .budget = request->memory_limit ? share : SPOOL_BYTES};
    str keys[SHRED_MAX_EXPLODE];
    pipeline p = {
        .options = {.explode = keys, .max_depth = max_depth, .whole_bytes = SHRED_DEFAULT_WHOLE_BYTES},
        .otlp = request->otlp,
        .run = run,
        .slicer = {.sources = request->sources,
                   .source_count = request->source_count,
                   .options = {request->encoding, &run->bytes_read, {&run->cancelled, &p.has_failed}},
                   .slice_bytes = request->slice_bytes ? request->slice_bytes : SLICE_BYTES,
                   .encoding = request->otlp ? request->otlp_body : OTLP_JSON},
        .news_lock = PTHREAD_MUTEX_INITIALIZER,
        .faults = {.strict = request->strict,
                   .rows = rows,
                   .receipt = receipt,
                   .otlp = request->otlp,
                   .is_otlp_body = request->otlp_body != OTLP_ANY_ENCODING},
    };
    smew_status rc = transform_split_path(request->explode, keys, &p.options.explode_count, err);
    if (request->otlp) {
        p.options.format = otlp_json_format(request->otlp);
        p.options.explode_count -= 2; /* the format knows the way from a resource to its records */
    }
    if (!rc) rc = ingest_measure(request, run, err);
    if (!rc) rc = relay_run(&steps, &p, run->threads, &run->cancelled, err);
    if (!rc) rc = faults_end_load(&p.faults, err);
    if (rc == (request->otlp ? SMEW_INVALID : SMEW_LIMIT) && p.slicer.envelope &&
        p.slicer.envelope != request->otlp)
        err_hint(err, "It is an OTLP export of %s. Load it with --transform otlp-%s.",
                 otlp_signal_name(p.slicer.envelope), otlp_signal_name(p.slicer.envelope));
    run->is_writing = true;
    if (!rc) rc = outers_join(&p.outers, &p.options, rows, run, err);
    if (!rc && request->otlp && rows->count) rc = otlp_put_model(request->otlp, &rows->model, err);
    if (!request->otlp) receipt->otlp_offer = p.slicer.envelope;
    if (!rc && !request->explode.len && !receipt->otlp_offer)
        rc = offer_explode(rows, &receipt->changes.memory, &receipt->offer, err);
    receipt->rows = rows->count;
    receipt->childless = p.outers.childless;
    slicer_free(&p.slicer);
    outers_free(&p.outers);
    buf_free(&p.unconsumed);
    return rc;
}
