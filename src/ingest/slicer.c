#include "ingest/slicer.h"

#include "ingest/sniff.h"
#include "shred/scan.h"

/* A slice grows this many times over in search of a place to end, so that large records stay parallel. */
enum { MOST_GROWTH = 16 };

/* Protobuf holds about this many times the rows of JSON, and a slice's batch should stay in the cache. */
enum { PROTOBUF_DENSITY = 3 };

bool slicer_pad(buf *bytes) {
    if (!buf_push(bytes, SCAN_PADDING)) return false;
    bytes->len -= SCAN_PADDING;
    return true;
}

void slicer_free(slicer *s) {
    input_close(s->in);
    buf_free(&s->carried);
}

static smew_status open_source(slicer *s, smew_error *err) {
    const input_source *source = &s->sources[s->source];
    s->has_guess = true;
    s->guess = (shred_state){0};
    smew_status rc = input_open(source, &s->options, &s->in, err);
    if (!rc) rc = input_fill(s->in, &s->carried, SNIFF_BYTES, err);
    if (rc) return rc;
    str head = {buf_str(&s->carried).ptr, s->carried.len < SNIFF_BYTES ? s->carried.len : SNIFF_BYTES};
    s->line_end = sniff_line_end(head);
    otlp_encoding seen = otlp_detect_encoding(head), encoding = s->encoding ? s->encoding : seen;
    s->is_protobuf = encoding != OTLP_JSON;
    s->position = (otlp_position){.is_framed = encoding == OTLP_PROTOBUF_FRAMED};
    if (s->is_protobuf) return SMEW_OK;
    if (!s->envelope) s->envelope = otlp_detect_signal(head);
    bool is_unknown;
    rc = sniff_refuse_binary(source->name, head, &is_unknown, err);
    s->is_protobuf =
        is_unknown && !s->encoding; /* a request may begin with a field that smew does not know */
    if (s->is_protobuf) return SMEW_OK;
    if (is_unknown && seen != OTLP_JSON)
        err_hint(
            err,
            "If it is OTLP in protobuf, load it with --transform otlp-traces, otlp-logs or otlp-metrics.");
    return rc;
}

static smew_status fill(slicer *s, buf *bytes, size_t wanted, smew_error *err) {
    size_t missing = wanted - bytes->len, moved = s->carried.len < missing ? s->carried.len : missing;
    buf_reserve(bytes, missing + SCAN_PADDING);
    if (moved) {
        buf_write(bytes, s->carried.ptr, moved);
        memmove(s->carried.ptr, s->carried.ptr + moved, s->carried.len -= moved);
    }
    return bytes->failed ? err_no_memory(err) : input_fill(s->in, bytes, wanted, err);
}

static bool carry_back(slicer *s, str tail) {
    if (!buf_reserve(&s->carried, tail.len)) return false;
    memmove(s->carried.ptr + tail.len, s->carried.ptr, s->carried.len);
    memcpy(s->carried.ptr, tail.ptr, tail.len);
    s->carried.len += tail.len;
    return true;
}

smew_status slicer_next(slicer *s, const slicer_news *news, slicer_slice *out, bool *found, smew_error *err) {
    *found = s->source < s->source_count;
    if (!*found) return SMEW_OK;
    bool is_first = !s->in, has_news = news->is_known && news->source == s->source;
    smew_status rc = is_first ? open_source(s, err) : SMEW_OK;
    *out = (slicer_slice){
        out->bytes, {.line_end = s->line_end}, s->source, is_first, s->has_guess, s->guess, s->is_protobuf,
        s->position};
    buf *bytes = &out->bytes;
    bytes->len = 0;

    size_t cut = 0;
    size_t usual = s->is_protobuf ? s->slice_bytes / PROTOBUF_DENSITY + 1 : s->slice_bytes;
    for (size_t wanted = usual; !rc; wanted = 2 * bytes->len) {
        rc = fill(s, bytes, wanted, err);
        out->slice.is_last = bytes->len < wanted;
        if (rc || out->slice.is_last) break;
        if (s->is_protobuf) {
            cut = otlp_protobuf_cut(buf_str(bytes), &s->position, &out->slice.is_last);
            if (out->slice.is_last) cut = 0; /* malformed, and the decoder must see why */
            if (cut || out->slice.is_last) break;
            continue;
        }
        s->guess = has_news ? news->state : (shred_state){0};
        cut = shred_guess_cut(buf_str(bytes), s->line_end, &news->boundary, &s->guess);
        if (cut || !has_news || wanted >= MOST_GROWTH * s->slice_bytes) break;
    }
    if (rc) return rc;
    s->has_guess = cut > 0;
    if (cut && cut < bytes->len) {
        out->slice.before_object = bytes->ptr[cut] == '{';
        if (!carry_back(s, str_skip(buf_str(bytes), cut))) return err_no_memory(err);
        bytes->len = cut;
    }
    if (out->slice.is_last) {
        input_close(s->in);
        s->in = NULL;
        s->source++;
    }
    if (!slicer_pad(bytes)) return err_no_memory(err);
    out->slice.text = buf_str(bytes);
    return SMEW_OK;
}
