#include "ingest/outers.h"

#include "base/relay.h"

typedef struct {
    uint32_t around; /* from 1 */
    bool has_rows;
    buf fields; /* const batch_header * */
} outer_object;

typedef struct {
    size_t batch;
    uint32_t object;
} waiting_batch;

static outer_object *object_at(const ingest_outers *outers, uint32_t number) {
    return number ? &BUF_ITEMS(outers->objects, outer_object)[number - 1] : NULL;
}

void outers_free(ingest_outers *outers) {
    for (uint32_t i = 1; i <= BUF_COUNT(outers->objects, outer_object); i++)
        buf_free(&object_at(outers, i)->fields);
    buf_free(&outers->objects);
    buf_free(&outers->waiting);
    arena_free(&outers->memory);
}

static smew_status take_piece(ingest_outers *outers, const shred_piece *piece, const batch_header *batch,
                              store_rows *rows, smew_error *err) {
    outer_object *open = object_at(outers, outers->open);
    if (piece->kind == SHRED_OPEN) {
        buf_write(&outers->objects, &(outer_object){.around = outers->open}, sizeof(outer_object));
        outers->open = (uint32_t)BUF_COUNT(outers->objects, outer_object);
        return buf_status(&outers->objects, err);
    }
    if (piece->kind == SHRED_ROWS || !open) {
        if (open) {
            open->has_rows |= piece->object_rows > 0;
            buf_write(&outers->waiting, &(waiting_batch){rows_batch_count(rows), outers->open},
                      sizeof(waiting_batch));
        }
        return outers->waiting.failed ? err_no_memory(err) : rows_add_batch(rows, batch, err);
    }
    if (piece->kind == SHRED_FIELDS) {
        const char *copy = arena_copy(&outers->memory, (str){(const char *)batch, batch->size}).ptr;
        buf_write(&open->fields, &copy, sizeof copy);
        return copy ? buf_status(&open->fields, err) : err_no_memory(err);
    }
    outers->childless += open->fields.len && !open->has_rows;
    outers->open = open->around;
    if (open->around) object_at(outers, open->around)->has_rows |= open->has_rows;
    return SMEW_OK;
}

smew_status outers_take(ingest_outers *outers, const shred_output *output, store_rows *rows,
                        smew_error *err) {
    smew_status rc = SMEW_OK;
    outers->childless += output->childless;
    for (size_t i = 0; i < BUF_COUNT(output->pieces, shred_piece) && !rc; i++) {
        const shred_piece *piece = &BUF_ITEMS(output->pieces, shred_piece)[i];
        rc = take_piece(outers, piece, (const void *)(buf_str(&output->batches).ptr + piece->offset), rows,
                        err);
    }
    return rc;
}

typedef struct {
    const ingest_outers *outers;
    const shred_options *options;
    store_rows *rows;
    size_t next;
} joining;

typedef struct {
    size_t batch, level_count;
    shred_outer levels[SHRED_MAX_EXPLODE];
    shredder *shredder;
    buf scratch, joined;
} join_worker;

/* Passes over batches whose outer objects turned out to have no fields. */
static smew_status take_batch(void *context, void *worker, bool *found, smew_error *err) {
    (void)err;
    joining *j = context;
    join_worker *w = worker;
    for (*found = false; !*found && j->next < BUF_COUNT(j->outers->waiting, waiting_batch); j->next++) {
        waiting_batch waiting = BUF_ITEMS(j->outers->waiting, waiting_batch)[j->next];
        w->batch = waiting.batch;
        w->level_count = 0;
        for (const outer_object *o = object_at(j->outers, waiting.object); o;
             o = object_at(j->outers, o->around)) {
            w->levels[w->level_count++] =
                (shred_outer){BUF_ITEMS(o->fields, const batch_header *), BUF_COUNT(o->fields, void *)};
            *found |= o->fields.len > 0;
        }
    }
    return SMEW_OK;
}

static smew_status join_batch(void *context, void *worker, smew_error *err) {
    const joining *j = context;
    join_worker *w = worker;
    const batch_header *batch;
    if (!w->shredder && !(w->shredder = shredder_new(j->options))) return err_no_memory(err);
    smew_status rc = rows_read_batch(j->rows, w->batch, &w->scratch, &batch, err);
    return rc ? rc : shred_join(w->shredder, batch, w->levels, w->level_count, &w->joined, err);
}

static smew_status replace_batch(void *context, void *worker, smew_error *err) {
    const join_worker *w = worker;
    return rows_replace_batch(((joining *)context)->rows, w->batch, (const void *)w->joined.ptr, err);
}

static void free_worker(void *worker) {
    join_worker *w = worker;
    shredder_free(w->shredder);
    buf_free(&w->scratch);
    buf_free(&w->joined);
}

smew_status outers_join(ingest_outers *outers, const shred_options *options, store_rows *rows,
                        const load_run *run, smew_error *err) {
    static const relay_steps steps = {sizeof(join_worker), take_batch, join_batch, replace_batch,
                                      free_worker};
    return relay_run(&steps, &(joining){outers, options, rows, 0}, run->threads, &run->cancelled, err);
}
