#include "kafka/offsets.h"

#include "store/catalog.h"
#include "store/ducklake/ducklake.h"
#include "store/times.h"

enum { NO_OFFSET = -1 };

/* What the table says of a partition, or is to say. */
typedef struct {
    bool has_row;
    int64_t epoch, next;
    str trail;
} place;

static smew_status end_transaction(duckdb_connection con, smew_status rc, smew_error *err) {
    if (!rc) rc = db_run_text(con, "COMMIT", err);
    if (rc) duckdb_query(con, "ROLLBACK", NULL);
    return rc;
}

smew_status offsets_create(duckdb_connection con, const store_name *table, smew_error *err) {
    arena scratch = {0};
    sqlbuf sql = {0};
    store_table found;
    smew_status rc = db_run_text(con, "BEGIN", err);
    if (!rc) rc = table_find(con, *table, &scratch, &found, err);
    if (!rc && !found.has_own_schema) rc = catalog_create(con, table, err);
    if (!rc) {
        sqlbuf_format(
            &sql,
            "CREATE TABLE IF NOT EXISTS $i._smew.kafka_offsets (schema_name VARCHAR, table_name VARCHAR, "
            "cluster_id VARCHAR, topic VARCHAR, partition_id BIGINT, epoch BIGINT, next_offset BIGINT, "
            "trail VARCHAR)",
            table->catalog);
        rc = db_run(con, &sql, err);
    }
    arena_free(&scratch);
    return end_transaction(con, rc, err);
}

/* A table that does not exist yet has no one spelling. DuckDB ignores ASCII case in names, and lower() more.
 */
static void put_source(sqlbuf *sql, const kafka_holding *h) {
    str fold = STR("lower");
    for (size_t i = 0; i < h->table.name.len; i++)
        if ((uint8_t)h->table.name.ptr[i] >= 0x80) fold = STR("");
    /* Lists keep DuckLake from asking its catalog for each column's statistics. */
    sqlbuf_format(sql,
                  " FROM $i._smew.kafka_offsets WHERE [schema_name, $q(table_name), cluster_id, topic] = "
                  "[$s, $q($s), $s, $s] AND list_contains([",
                  h->table.catalog, fold, h->table.schema, fold, h->table.name, h->cluster, h->topic);
    for (size_t i = 0; i < h->count; i++) sqlbuf_format(sql, "$d,", (int64_t)h->partitions[i].id);
    sqlbuf_raw(sql, "], partition_id)");
}

/* A flush has no use for the trails, which are most of the bytes. */
static smew_status read_places(duckdb_connection con, const kafka_holding *h, bool with_trails, arena *a,
                               place **out, smew_error *err) {
    place *places = *out = arena_alloc(a, h->count, sizeof *places);
    if (!places) return err_no_memory(err);
    sqlbuf sql = {0};
    db_rows rows;
    sqlbuf_format(&sql, "SELECT partition_id, epoch, next_offset, $q",
                  with_trails ? STR("trail") : STR("NULL"));
    put_source(&sql, h);
    smew_status rc = db_query(con, &sql, a, &rows, err);
    for (size_t row = 0; !rc && row < rows.rows; row++) {
        const kafka_partition *p = offsets_find(h, (int32_t)db_int(db_cell(&rows, row, 0)));
        place *found = &places[p - h->partitions];
        int64_t epoch = db_int(db_cell(&rows, row, 1)), next = db_int(db_cell(&rows, row, 2));
        if (!found->has_row || next > found->next) found->next = next, found->trail = db_cell(&rows, row, 3);
        if (epoch > found->epoch) found->epoch = epoch;
        found->has_row = true;
    }
    return rc;
}

/* Inserts the places that have a row. */
static smew_status insert_places(duckdb_connection con, const kafka_holding *h, const place *places,
                                 smew_error *err) {
    sqlbuf sql = {0};
    size_t count = 0;
    for (size_t i = 0; i < h->count; i++) {
        if (!places[i].has_row) continue;
        if (!count++) sqlbuf_format(&sql, "INSERT INTO $i._smew.kafka_offsets VALUES ", h->table.catalog);
        sqlbuf_format(&sql, "($s, $s, $s, $s, $d, $d, $d, $s),", h->table.schema, h->table.name, h->cluster,
                      h->topic, (int64_t)h->partitions[i].id, places[i].epoch, places[i].next,
                      places[i].trail.ptr ? places[i].trail : STR(""));
    }
    return count ? db_run(con, &sql, err) : SMEW_OK;
}

static smew_status replace_places(duckdb_connection con, const kafka_holding *h, const place *places,
                                  smew_error *err) {
    sqlbuf sql = {0};
    sqlbuf_raw(&sql, "DELETE");
    put_source(&sql, h);
    smew_status rc = db_run(con, &sql, err);
    return rc ? rc : insert_places(con, h, places, err);
}

static offsets_standing standing_of(const kafka_holding *h, const place *places) {
    bool at_stored = true, at_target = true;
    for (size_t i = 0; i < h->count; i++) {
        const kafka_partition *p = &h->partitions[i];
        if (places[i].epoch != p->epoch) return OFFSETS_LOST;
        at_stored &= places[i].next == p->stored;
        at_target &= places[i].next == p->target;
    }
    return at_stored ? OFFSETS_AT_STORED : at_target ? OFFSETS_AT_TARGET : OFFSETS_LOST;
}

static str trail_text(const kafka_trail *trail, arena *a) {
    buf text = {0};
    trail_put_text(trail, &text);
    return buf_keep(&text, a);
}

/* A claim fences others only by deleting, so a partition with no row first gets one that nobody owns. */
static smew_status try_claim(duckdb_connection con, kafka_holding *h, arena *a, bool *is_claimed,
                             smew_error *err) {
    place *places;
    smew_status rc = read_places(con, h, true, a, &places, err);
    if (rc) return rc;
    *is_claimed = true;
    for (size_t i = 0; i < h->count; i++) *is_claimed &= places[i].has_row;
    if (!*is_claimed) {
        for (size_t i = 0; i < h->count; i++) places[i] = (place){!places[i].has_row, .next = NO_OFFSET};
        return insert_places(con, h, places, err);
    }
    /* From the clock, so that no epoch comes twice even if the table is dropped and its rows go. */
    int64_t now = times_now();
    for (size_t i = 0; i < h->count; i++) {
        kafka_partition *p = &h->partitions[i];
        p->epoch = places[i].epoch = places[i].epoch < now ? now : places[i].epoch + 1;
        if (places[i].next == NO_OFFSET || (p->rewinds && places[i].next == p->stored))
            places[i] = (place){true, p->epoch, p->next, trail_text(&p->trail, a)};
        if (places[i].next < p->floor) places[i] = (place){true, p->epoch, .next = p->floor};
    }
    return a->failed ? err_no_memory(err) : replace_places(con, h, places, err);
}

smew_status offsets_claim(duckdb_connection con, kafka_holding *h, smew_error *err) {
    arena scratch = {0};
    smew_status rc = SMEW_OK;
    for (bool is_claimed = false; !rc && !is_claimed;) {
        rc = db_run_text(con, "BEGIN", err);
        if (!rc) rc = try_claim(con, h, &scratch, &is_claimed, err);
        rc = end_transaction(con, rc, err);
    }
    /* The last owner may have committed between the claim's read and its commit. */
    place *places = NULL;
    if (!rc) rc = read_places(con, h, true, &scratch, &places, err);
    for (size_t i = 0; !rc && i < h->count; i++)
        if (places[i].next == NO_OFFSET || !places[i].has_row)
            rc = err_set(err, SMEW_BUSY, -1, "Transaction conflict: the offsets were deleted during a claim");
    for (size_t i = 0; !rc && i < h->count; i++) {
        kafka_partition *p = &h->partitions[i];
        if (places[i].next != p->next) p->last = (trail_mark){0};
        p->stored = p->target = p->next = places[i].next;
        p->trail = trail_parse(places[i].trail.ptr);
    }
    arena_free(&scratch);
    return rc;
}

smew_status offsets_renew(duckdb_connection con, const kafka_holding *h, offsets_standing *out,
                          smew_error *err) {
    arena scratch = {0};
    place *places = NULL;
    smew_status rc = db_run_text(con, "BEGIN", err);
    if (!rc) rc = read_places(con, h, true, &scratch, &places, err);
    if (!rc && standing_of(h, places) != OFFSETS_LOST) rc = replace_places(con, h, places, err);
    rc = end_transaction(con, rc, err);
    if (!rc) rc = read_places(con, h, false, &scratch, &places, err);
    if (!rc) *out = standing_of(h, places);
    arena_free(&scratch);
    return rc;
}

smew_status offsets_advance(duckdb_connection con, const kafka_holding *h, offsets_standing *out,
                            smew_error *err) {
    arena scratch = {0};
    place *places;
    smew_status rc = read_places(con, h, false, &scratch, &places, err);
    if (!rc && (*out = standing_of(h, places)) == OFFSETS_AT_STORED) {
        for (size_t i = 0; i < h->count; i++) {
            const kafka_partition *p = &h->partitions[i];
            if (!(places[i].has_row = p->target != p->stored)) continue;
            kafka_trail trail = p->trail;
            trail_add(&trail, p->aim);
            places[i] = (place){true, p->epoch, p->target, trail_text(&trail, &scratch)};
        }
        rc = scratch.failed ? err_no_memory(err) : insert_places(con, h, places, err);
    }
    arena_free(&scratch);
    return rc;
}

smew_status offsets_purge(duckdb_connection con, smew_error *err) {
    arena scratch = {0};
    sqlbuf sql = {0};
    db_rows inlined;
    str own = STR(DUCKLAKE_METADATA_PREFIX DUCKLAKE_CATALOG);
    sqlbuf_format(&sql,
                  "SELECT i.table_name FROM $i.ducklake_inlined_data_tables i JOIN $i.ducklake_table t USING "
                  "(table_id) "
                  "JOIN $i.ducklake_schema s USING (schema_id) WHERE s.schema_name = '_smew' "
                  "AND t.table_name = 'kafka_offsets' AND t.end_snapshot IS NULL",
                  own, own, own);
    smew_status rc = db_query(con, &sql, &scratch, &inlined, err);
    for (size_t i = 0; !rc && i < inlined.rows; i++) {
        sqlbuf_format(&sql, "DELETE FROM $i.$i WHERE end_snapshot IS NOT NULL", own, inlined.cells[i]);
        rc = db_run(con, &sql, err);
    }
    arena_free(&scratch);
    return rc;
}

kafka_partition *offsets_find(const kafka_holding *h, int32_t id) {
    size_t low = 0, high = h->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (h->partitions[middle].id == id) return &h->partitions[middle];
        if (h->partitions[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}
