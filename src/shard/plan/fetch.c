#include "shard/plan/fetch.h"

#include <mysql.h>

#include "base/relay.h"
#include "shard/plan/types.h"

enum { BLOCK_BYTES = 1 << 20 };

/* What a column's values are looked at for. */
typedef enum {
    CHECK_NOTHING,
    CHECK_DECIMAL,
    CHECK_PADDING,
    CHECK_ERA,
    CHECK_ZONE,
    CHECK_ARRAY,
    CHECK_ZERO_DATE,
    CHECK_TIME
} cell_check;

/* One backend's part of one fragment. */
typedef struct {
    fetched_column *columns;
    buf blocks; /* fetched_block */
} fetch_piece;

/* One backend's thread. */
typedef struct fetch_reader {
    shard_link *link;
    fetch_piece *pieces;
    spool rows;
    buf block, unescaped;
    arena memory;
} fetch_reader;

typedef struct {
    const plan_fragment *fragments;
    fetched_plan *out;
    size_t next_reader;
    atomic_bool has_failed;
} fetch_job;

static cell_check check_for(const shard_field *field, smew_sql_dialect dialect) {
    uint32_t type = field->type;
    if (dialect == SMEW_SQL_POSTGRESQL)
        return type == OID_NUMERIC                         ? CHECK_DECIMAL
               : type == OID_BPCHAR && field->modifier < 0 ? CHECK_PADDING
               : type == OID_DATE || type == OID_TIMESTAMP ? CHECK_ERA
               : type == OID_TIMESTAMPTZ                   ? CHECK_ZONE
               : plan_knows_array(type)                    ? CHECK_ARRAY
                                                           : CHECK_NOTHING;
    return type == MYSQL_TYPE_NEWDECIMAL ? CHECK_DECIMAL
           : type == MYSQL_TYPE_TIME     ? CHECK_TIME
           : type == MYSQL_TYPE_DATE || type == MYSQL_TYPE_DATETIME || type == MYSQL_TYPE_TIMESTAMP
               ? CHECK_ZERO_DATE
               : CHECK_NOTHING;
}

static void note_scale(fetched_column *column, size_t scale) {
    if (scale > column->most_scale) column->most_scale = scale;
    if (scale < column->least_scale) column->least_scale = scale;
}

/* An expression of a char(n) keeps the padding, but its type does not say how much. */
static void check_padding(fetched_column *column, str text) {
    size_t characters = 0;
    for (size_t i = 0; i < text.len; i++) characters += (text.ptr[i] & 0xc0) != 0x80;
    note_scale(column, characters);
}

static void check_decimal(fetched_column *column, str text) {
    size_t whole = 0;
    while (whole < text.len && text.ptr[whole] != '.') whole++;
    size_t scale = whole < text.len ? text.len - whole - 1 : 0;
    column->has_odd_value |= !ascii_is_digit(text.ptr[text.len - 1]);
    whole -= *text.ptr == '-';
    if (whole > column->whole_digits) column->whole_digits = whole;
    note_scale(column, scale);
}

static void check_zone(fetched_column *column, str text) {
    const char *end = text.ptr + text.len;
    column->has_odd_value |= end[-1] == 'C';
    if (text.len < sizeof "1970-01-01 00:00:00" || text.ptr[4] != '-') return;
    column->has_old_offset |= memcmp(text.ptr, "1970", 4) < 0;
    column->has_offset_seconds |= end[-6] == ':' && (end[-9] == '+' || end[-9] == '-');
}

static void check_cell(fetched_column *column, cell_check check, str text) {
    const char *t = text.ptr;
    if (check == CHECK_DECIMAL)
        check_decimal(column, text);
    else if (check == CHECK_PADDING)
        check_padding(column, text);
    else if (check == CHECK_ERA)
        column->has_odd_value |= t[text.len - 1] == 'C';
    else if (check == CHECK_ZONE)
        check_zone(column, text);
    else if (check == CHECK_ARRAY)
        column->has_odd_value |= *t != '{' || (text.len > 1 && t[1] == '{');
    else if (check == CHECK_TIME)
        column->has_odd_value |= text.len < 8 || t[2] != ':' || *t == '-' || memcmp(t, "24", 2) >= 0;
    else
        column->has_odd_value |=
            text.len < 10 || !memcmp(t, "0000", 4) || !memcmp(t + 5, "00", 2) || !memcmp(t + 8, "00", 2);
}

static inline void put_cell(buf *block, str text) {
    if (!buf_reserve(block, 1 + sizeof(uint32_t) + text.len)) return;
    char *at = block->ptr + block->len;
    uint32_t length = (uint32_t)text.len;
    *at++ = (char)(!text.ptr ? FETCH_NULL : length < FETCH_LONG ? length : FETCH_LONG);
    if (length >= FETCH_LONG) memcpy(at, &length, sizeof length), at += sizeof length;
    if (text.ptr) memcpy(at, text.ptr, length);
    block->len = (size_t)(at - block->ptr) + length;
}

static smew_status seal_block(fetch_reader *reader, fetch_piece *piece, uint32_t rows, smew_error *err) {
    buf *block = &reader->block;
    fetched_block *sealed = buf_push(&piece->blocks, sizeof *sealed);
    if (!sealed || block->failed) return err_no_memory(err);
    *sealed = (fetched_block){.spool = &reader->rows, .rows = rows};
    smew_status rc = spool_add(&reader->rows, buf_str(block), &sealed->bytes, err);
    block->len = 0;
    return rc;
}

static char *unescape(char *out, const char *at, const char *end) {
    static const char letters[] = "bfnrtv", controls[] = "\b\f\n\r\t\v";
    for (; at < end; at++) {
        const char *letter = *at == '\\' && ++at < end ? memchr(letters, *at, sizeof letters - 1) : NULL;
        if (at < end) *out++ = *(letter ? &controls[letter - letters] : at);
    }
    return out;
}

/* False unless COPY's line has just so many cells. Those with escapes then lie in *scratch. */
static bool split_line(str line, str *cells, size_t count, buf *scratch) {
    if (!line.len || line.ptr[line.len - 1] != '\n' || !buf_reserve(scratch, line.len)) return false;
    const char *at = line.ptr, *end = at + line.len;
    char *spare = scratch->ptr;
    for (size_t i = 0; i < count; i++, at++) {
        if (at == end) return false;
        const char *start = at;
        bool has_escape = false;
        for (; *at != '\t' && *at != '\n'; at++) has_escape |= *at == '\\';
        cells[i] = str_between(start, at);
        if (!has_escape) continue;
        if (str_equal(cells[i], STR("\\N"))) {
            cells[i] = (str){0};
        } else {
            cells[i].ptr = spare;
            spare = unescape(spare, start, at);
            cells[i].len = (size_t)(spare - cells[i].ptr);
        }
    }
    return at == end;
}

static smew_status wrong_shape(const fetch_reader *reader, smew_error *err) {
    return err_set(err, SMEW_IO, -1, "backend \"%s\" gave other columns than were asked for",
                   link_backend(reader->link)->address.name);
}

/* libpq makes a whole result for each row that it streams, which costs several times as much as a line of
 * COPY. But COPY tells no types, so they are asked for first. */
static smew_status start_piece(fetch_reader *reader, const plan_fragment *fragment, bool copies,
                               fetch_piece *piece, smew_error *err) {
    smew_sql_dialect dialect = link_backend(reader->link)->address.dialect;
    str sql = fragment->sql[dialect];
    smew_status rc =
        copies ? link_describe(reader->link, sql, NULL, 0, err) : link_send(reader->link, sql, err);
    if (!rc && !copies) rc = link_receive(reader->link, err);
    if (rc) return rc;
    size_t count = fragment->column_count;
    if (link_reply(reader->link)->field_count != count) return wrong_shape(reader, err);
    const shard_field *fields = shard_copy_fields(link_reply(reader->link)->fields, count, &reader->memory);
    piece->columns = arena_raw(&reader->memory, count, sizeof *piece->columns);
    if (reader->memory.failed) return err_no_memory(err);
    for (size_t i = 0; i < count; i++)
        piece->columns[i] = (fetched_column){.field = fields[i], .dialect = dialect, .least_scale = SIZE_MAX};
    if (!copies) return SMEW_OK;
    sqlbuf copy = {0};
    const char *text;
    sqlbuf_format(&copy, "COPY ($q) TO STDOUT", sql);
    rc = sqlbuf_finish(&copy, &text, err);
    if (!rc) rc = link_send(reader->link, str_of(text), err);
    sqlbuf_free(&copy);
    return rc ? rc : link_receive(reader->link, err);
}

static smew_status read_piece(fetch_job *job, fetch_reader *reader, size_t index, smew_error *err) {
    const plan_fragment *fragment = &job->fragments[index];
    fetch_piece *piece = &reader->pieces[index];
    size_t count = fragment->column_count;
    bool copies = link_backend(reader->link)->address.dialect == SMEW_SQL_POSTGRESQL && !fragment->is_reduced;
    cell_check *checks = arena_raw(&reader->memory, count, sizeof *checks);
    str *split = arena_raw(&reader->memory, count, sizeof *split);
    smew_status rc =
        reader->memory.failed ? err_no_memory(err) : start_piece(reader, fragment, copies, piece, err);
    if (rc) return rc;
    for (size_t i = 0; i < count; i++)
        checks[i] = check_for(&piece->columns[i].field, piece->columns[i].dialect);
    uint32_t rows = 0;
    for (const str *cells; !(rc = link_next(reader->link, &cells, err)) && cells;) {
        if (copies && !split_line(*cells, split, count, &reader->unescaped))
            return reader->unescaped.failed ? err_no_memory(err) : wrong_shape(reader, err);
        if (copies) cells = split;
        for (size_t i = 0; i < count; i++) {
            if (checks[i] && cells[i].len) check_cell(&piece->columns[i], checks[i], cells[i]);
            put_cell(&reader->block, cells[i]);
        }
        if (++rows < FETCH_BLOCK_ROWS && reader->block.len < BLOCK_BYTES) continue;
        if ((rc = seal_block(reader, piece, rows, err)) || job->has_failed) return rc;
        rows = 0;
    }
    return rc || !rows ? rc : seal_block(reader, piece, rows, err);
}

static smew_status take_reader(void *context, void *worker, bool *found, smew_error *err) {
    fetch_job *job = context;
    (void)err;
    if ((*found = job->next_reader < job->out->reader_count))
        *(fetch_reader **)worker = &job->out->readers[job->next_reader++];
    return SMEW_OK;
}

/* A reader that stops for another's failure has none of its own. */
static smew_status read_backend(void *context, void *worker, smew_error *err) {
    fetch_job *job = context;
    fetch_reader *reader = *(fetch_reader **)worker;
    shard_set own = shard_only(link_backend(reader->link)->index);
    smew_status rc = SMEW_OK;
    for (size_t i = 0; i < job->out->fragment_count && !rc && !job->has_failed; i++)
        if (job->fragments[i].backends & own) rc = read_piece(job, reader, i, err);
    if (rc) job->has_failed = true;
    buf_free(&reader->block);
    buf_free(&reader->unescaped);
    return rc;
}

static smew_status finish_reader(void *context, void *worker, smew_error *err) {
    (void)context, (void)worker, (void)err;
    return SMEW_OK;
}

static void free_worker(void *worker) { (void)worker; }

static void gather(fetched_plan *plan, size_t index, size_t column_count) {
    buf columns = {0}, blocks = {0};
    fetched_fragment *out = &plan->fragments[index];
    for (size_t i = 0; i < plan->reader_count; i++) {
        const fetch_piece *piece = &plan->readers[i].pieces[index];
        if (!piece->columns) continue;
        out->backend_count++;
        buf_write(&columns, piece->columns, column_count * sizeof *piece->columns);
        buf_append(&blocks, buf_str(&piece->blocks));
    }
    out->column_count = column_count;
    out->block_count = BUF_COUNT(blocks, fetched_block);
    for (size_t i = 0; i < out->block_count; i++) out->rows += BUF_ITEMS(blocks, fetched_block)[i].rows;
    out->columns = (const void *)buf_keep(&columns, &plan->memory).ptr;
    out->blocks = (const void *)buf_keep(&blocks, &plan->memory).ptr;
}

smew_status fetch_fragments(const plan_fragment *fragments, size_t count, const fetch_options *options,
                            fetched_plan *out, smew_error *err) {
    shard_set all = 0;
    for (size_t i = 0; i < count; i++) all |= fragments[i].backends;
    size_t backend_count = (size_t)__builtin_popcountll(all);
    *out = (fetched_plan){.fragment_count = count};
    out->fragments = arena_alloc(&out->memory, count, sizeof *out->fragments);
    out->readers = arena_alloc(&out->memory, backend_count, sizeof *out->readers);
    smew_status rc = out->memory.failed ? err_no_memory(err) : SMEW_OK;
    for (shard_set left = all; left && !rc; left &= left - 1) {
        fetch_piece *pieces = arena_alloc(&out->memory, count, sizeof *pieces);
        if (!pieces) {
            rc = err_no_memory(err);
            break;
        }
        fetch_reader *reader = &out->readers[out->reader_count++];
        reader->pieces = pieces;
        reader->rows =
            (spool){.folder = options->spill_folder, .budget = options->memory_budget / backend_count};
        rc = shard_take(options->client, shard_first(left), &reader->link, err);
        if (rc) reader->link = NULL;
    }
    static const relay_steps steps = {sizeof(fetch_reader *), take_reader, read_backend, finish_reader,
                                      free_worker};
    fetch_job job = {.fragments = fragments, .out = out};
    if (!rc && all) rc = relay_run(&steps, &job, (unsigned)backend_count, options->cancelled, err);
    for (size_t i = 0; i < out->reader_count; i++) shard_give_back(options->client, out->readers[i].link);
    for (size_t i = 0; i < count && !rc; i++) gather(out, i, fragments[i].column_count);
    return !rc && out->memory.failed ? err_no_memory(err) : rc;
}

void fetch_free(fetched_plan *fetched) {
    for (size_t i = 0; i < fetched->reader_count; i++) {
        fetch_reader *reader = &fetched->readers[i];
        for (size_t piece = 0; piece < fetched->fragment_count; piece++)
            buf_free(&reader->pieces[piece].blocks);
        spool_free(&reader->rows);
        arena_free(&reader->memory);
    }
    arena_free(&fetched->memory);
    *fetched = (fetched_plan){0};
}
