#include "server/body.h"

#include <inttypes.h>

#include "ingest/input.h"

enum { KEPT_BYTES = 16 << 10, INFLATE_STEP = 256 << 10 };

smew_status body_check_size(const request_body *body, uint64_t size, smew_error *err) {
    if (size <= body->limit) return SMEW_OK;
    err_fill(err, SMEW_LIMIT, -1, "the body is larger than the limit of %" PRIu64 " bytes", body->limit);
    err_hint(err, "Send it in smaller parts. The limit also holds after decompression.");
    return SMEW_LIMIT;
}

/* Accounts for the last `added` bytes of the body. The request holds `held` more besides. */
static smew_status charge(request_body *body, size_t added, size_t held, smew_error *err) {
    uint64_t used = atomic_fetch_add(&body->budget->used, added) + added;
    smew_status rc = body_check_size(body, body->bytes.len, err);
    if (rc) return rc;
    if (body->bytes.failed || (used > body->budget->limit && used > body->bytes.len + held))
        return err_set(err, SMEW_BUSY, -1, "the server has no memory free for more request bodies");
    return SMEW_OK;
}

smew_status body_append(request_body *body, str bytes, smew_error *err) {
    size_t before = body->bytes.len;
    buf_append(&body->bytes, bytes);
    return charge(body, body->bytes.len - before, 0, err);
}

static smew_status inflate_into(request_body *plain, str compressed, smew_error *err) {
    static const atomic_bool never;
    _Atomic uint64_t bytes_read = 0;
    input_source source = {.name = "body", .bytes = compressed};
    input *in;
    smew_status rc = input_open(&source, &(input_options){NULL, &bytes_read, {&never, &never}}, &in, err);
    for (size_t added = INFLATE_STEP; !rc && added >= INFLATE_STEP;) {
        size_t before = plain->bytes.len;
        smew_error refusal;
        rc = input_fill(in, &plain->bytes, before + INFLATE_STEP, err);
        added = plain->bytes.len - before;
        if (charge(plain, added, compressed.len, &refusal)) rc = (*err = refusal).code;
    }
    input_close(in);
    if (rc == SMEW_INVALID) *err->hint = '\0'; /* it speaks of files */
    return rc;
}

smew_status body_decompress(request_body *body, bool is_declared, smew_error *err) {
    if (!input_is_compressed(buf_str(&body->bytes)))
        return is_declared && body->bytes.len
                   ? err_set(err, SMEW_INVALID, -1, "the body is marked as compressed, but it is not")
                   : SMEW_OK;
    request_body plain = {body->budget, body->limit, {0}};
    smew_status rc = inflate_into(&plain, buf_str(&body->bytes), err);
    body_free(body);
    *body = plain;
    if (!rc && input_is_compressed(buf_str(&body->bytes)))
        return err_set(err, SMEW_INVALID, -1, "the body is compressed twice");
    return rc;
}

void body_clear(request_body *body) {
    if (body->bytes.len) body->budget->used -= body->bytes.len;
    body->bytes.len = 0;
    if (body->bytes.capacity > KEPT_BYTES || body->bytes.failed) buf_free(&body->bytes);
}

void body_free(request_body *body) {
    body_clear(body);
    buf_free(&body->bytes);
}
