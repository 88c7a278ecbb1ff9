/* parquet_tables.c: writes a Parquet file for tests/interop/test_parquet_encoder.py to read back.
 *
 *   parquet_tables random FILE SEED GROUPS PIECE_ROWS PAGE_LIMIT
 *       A column and a list of every type. Prints the schema and then each chunk's values as lines of
 *       JSON, with doubles as their bits and times as their numbers.
 *   parquet_tables repeated FILE TEXT_BYTES ROWS
 *       One text of that many x's in every row but the last, which is "y", through codes. */
#include <fcntl.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/json_text.h"
#include "parquet/parquet.h"
#include "unit/unit.h"

enum { FIELD_COUNT = 2 * COLUMN_SCALAR_COUNT, MAX_PIECES = 12 };

typedef enum { CONSTANT, FEW, RUNS, SOME, ASCENDING, NARROW, ANY_BITS, EXTREME, SHAPE_COUNT } shape;

typedef struct {
    uint64_t seed;
    arena memory;
    smew_error err;

    /* Chosen anew for each chunk. */
    shape shape;
    uint64_t salt, serial;
} maker;

static void check(smew_status rc, const maker *m) {
    if (!rc) return;
    fprintf(stderr, "%s\n", m->err.message);
    exit(1);
}

static void *allocate(maker *m, size_t count, size_t size) {
    void *memory = arena_alloc(&m->memory, count, size);
    if (!memory) abort();
    return memory;
}

static uint32_t below(maker *m, uint64_t bound) { return (uint32_t)random_below(&m->seed, bound); }
#define PICK(seed, array) ((array)[random_below(seed, COUNT_OF(array))])

/* Equal keys make equal values, so the shape decides how values repeat. */
static uint64_t next_key(maker *m) {
    switch (m->shape) {
    case CONSTANT: return m->salt % 3;
    case FEW: return below(m, 2 + m->salt % 20);
    case RUNS: return m->serial += below(m, 60) == 0;
    case SOME: return below(m, 700);
    case ASCENDING: return m->serial += 1 + below(m, 1 + m->salt % 3);
    case NARROW: return random_next(&m->seed) >> m->salt % 64;
    default: return random_next(&m->seed);
    }
}

static int64_t make_integer(maker *m, column_scalar scalar) {
    static const int64_t wide[] = {INT64_MIN, INT64_MIN + 1, -1, 0, 1, INT64_MAX - 1, INT64_MAX};
    static const int64_t days[] = {INT32_MIN, INT32_MIN + 1, -1, 0, 1, INT32_MAX - 1, INT32_MAX};
    uint64_t key = next_key(m) - m->salt % 4;
    if (scalar == COLUMN_BOOLEAN) return (int64_t)(key & 1);
    if (scalar == COLUMN_DATE) return m->shape == EXTREME ? PICK(&key, days) : (int32_t)key;
    return m->shape == EXTREME ? PICK(&key, wide) : (int64_t)key;
}

static double make_double(maker *m) {
    static const double odd[] = {0.0, -0.0, 1, -1, DBL_TRUE_MIN, DBL_MAX, -INFINITY, INFINITY, NAN};
    uint64_t key = next_key(m);
    if (m->shape == EXTREME) return odd[key % (1 + m->salt % COUNT_OF(odd))];
    double value = (double)key / (m->salt & 8 ? 100 : -100);
    if (m->shape == ANY_BITS) memcpy(&value, &key, sizeof value);
    return isnan(value) ? NAN : value;
}

static int128 make_decimal(maker *m) {
    const int128 ten_to_19 = UINT64_C(10000000000000000000), most = ten_to_19 * ten_to_19 - 1;
    const int128 odd[] = {most, -most, 0, -1, (int128)1 << 64, -((int128)1 << 64), (int128)1 << 63};
    uint64_t key = next_key(m);
    if (m->shape == EXTREME) return PICK(&key, odd);
    return (int128)(int64_t)(key - 2) * (int64_t)(m->salt >> 2);
}

static str make_text(maker *m, column_scalar scalar) {
    /* Characters of every length, and those whose successor is longer, a surrogate or missing. */
    const str characters[] = {STR("a"),  STR("\0"),     STR("\x7f"),   STR("é"),          STR("\u07ff"),
                              STR("東"), STR("\ud7ff"), STR("\uffff"), STR("\U0001f986"), STR("\U0010ffff")};
    uint64_t key = next_key(m);
    buf text = {0}, json = {0};
    if (m->shape == EXTREME) {
        size_t start = m->salt % COUNT_OF(characters), kinds = 1 + m->salt / 16 % 3;
        for (size_t length = random_below(&key, 90); length; length--)
            buf_append(&text, characters[(start + random_below(&key, kinds)) % COUNT_OF(characters)]);
    } else if (key) {
        buf_printf(&text, "%*s%llx", (int)(m->salt % 7 * (m->salt % 13)), "", (unsigned long long)key);
    }
    if (scalar == COLUMN_JSON) json_put_string(&json, buf_str(&text));
    str made = buf_str(scalar == COLUMN_JSON ? &json : &text);
    char *padded =
        memset(allocate(m, made.len + COLUMN_TEXT_PADDING, 1), 0xff, made.len + COLUMN_TEXT_PADDING);
    memcpy(padded, made.ptr, made.len);
    buf_free(&text);
    buf_free(&json);
    return (str){padded, made.len};
}

/* Codes find only a recent repeat, as the shredder's may, so a text can stand twice. */
static void make_texts(maker *m, column *c, column_scalar scalar) {
    str *texts = allocate(m, c->count, sizeof *texts);
    uint32_t *codes = below(m, 2) ? allocate(m, c->count, sizeof *codes) : NULL;
    for (uint32_t i = 0; i < c->count; i++) {
        str text = make_text(m, scalar);
        uint32_t code = codes && c->text_count > 16 ? c->text_count - 16 : 0;
        while (codes && code < c->text_count && !str_equal(texts[code], text)) code++;
        if (!codes || code == c->text_count) texts[c->text_count++] = text;
        if (codes) codes[i] = code;
    }
    c->texts = texts;
    c->codes = codes;
}

static void make_values(maker *m, column *c, column_scalar scalar) {
    if (scalar == COLUMN_VARCHAR || scalar == COLUMN_JSON) {
        make_texts(m, c, scalar);
    } else if (scalar == COLUMN_DOUBLE) {
        double *doubles = allocate(m, c->count, sizeof *doubles);
        for (uint32_t i = 0; i < c->count; i++) doubles[i] = make_double(m);
        c->doubles = doubles;
    } else if (scalar == COLUMN_DECIMAL) {
        int128 *decimals = allocate(m, c->count, sizeof *decimals);
        for (uint32_t i = 0; i < c->count; i++) decimals[i] = make_decimal(m);
        c->decimals = decimals;
    } else {
        int64_t *integers = allocate(m, c->count, sizeof *integers);
        for (uint32_t i = 0; i < c->count; i++) integers[i] = make_integer(m, scalar);
        c->integers = integers;
    }
}

static column make_column(maker *m, column_type type, uint32_t slots) {
    static const uint32_t per_thousand[] = {0, 0, 3, 50, 500, 990, 1000, 1000, 1000};
    column c = {.slots = slots};
    uint32_t *present = allocate(m, slots, sizeof *present), fill = PICK(&m->seed, per_thousand);
    for (uint32_t slot = 0; slot < slots; slot++)
        if (below(m, 1000) < fill) present[c.count++] = slot;
    if (c.count == 0) return c;
    if (c.count < slots) c.present = present;
    if (!type.list) {
        make_values(m, &c, type.scalar);
        return c;
    }
    uint32_t *offsets = allocate(m, c.count + 1, sizeof *offsets), longest = below(m, 5);
    for (uint32_t i = 0; i < c.count; i++)
        offsets[i + 1] = offsets[i] + below(m, below(m, 300) ? longest + 1 : 200);
    column *elements = allocate(m, 1, sizeof *elements);
    *elements = make_column(m, (column_type){type.scalar, false}, offsets[c.count]);
    c.offsets = offsets;
    c.children = elements;
    return c;
}

static void print_value(buf *out, const column *c, column_scalar scalar, uint32_t value) {
    char digits[NUMBER_TEXT_MAX];
    int64_t word = 0;
    if (scalar == COLUMN_VARCHAR || scalar == COLUMN_JSON) {
        json_put_string(out, column_text(c, value));
        return;
    }
    if (c->doubles) memcpy(&word, c->doubles + value, sizeof word);
    if (c->integers) word = c->integers[value];
    buf_write(out, digits, number_write_integer(digits, c->decimals ? c->decimals[value] : word));
}

static void print_separator(buf *out) {
    if (out->ptr[out->len - 1] != '[') buf_put(out, ',');
}

/* Prints slots `first` to `end`. `value` is the first value among them, and is moved past them. */
static void print_slots(buf *out, const column *c, column_type type, uint32_t first, uint32_t end,
                        uint32_t *value) {
    uint32_t element = 0;
    for (uint32_t slot = first; slot < end; slot++) {
        print_separator(out);
        if (*value == c->count || column_slot(c, *value) != slot) {
            buf_append(out, STR("null"));
            continue;
        }
        uint32_t i = (*value)++;
        if (type.list) {
            buf_put(out, '[');
            print_slots(out, c->children, (column_type){type.scalar, false}, c->offsets[i], c->offsets[i + 1],
                        &element);
            buf_put(out, ']');
        } else {
            print_value(out, c, type.scalar, i);
        }
    }
}

static void print_line(buf *line) {
    buf_append(line, STR("]\n"));
    if (line->failed || fwrite(line->ptr, 1, line->len, stdout) != line->len) abort();
    buf_free(line);
}

static void encode_random_group(maker *m, const parquet_schema *schema, parquet_encoder *encoder,
                                uint32_t piece_rows) {
    uint32_t rows[MAX_PIECES], piece_count = 1 + below(m, MAX_PIECES);
    for (size_t p = 0; p < piece_count; p++) rows[p] = p && !below(m, 8) ? 0 : 1 + below(m, piece_rows);
    for (const parquet_field *field = schema->fields; field < schema->fields + schema->count; field++) {
        column pieces[MAX_PIECES];
        buf line = {0};
        buf_put(&line, '[');
        m->shape = below(m, SHAPE_COUNT);
        m->salt = random_next(&m->seed);
        m->serial = 0;
        for (size_t p = 0; p < piece_count; p++) {
            pieces[p] = make_column(m, field->type, rows[p]);
            print_slots(&line, &pieces[p], field->type, 0, rows[p], &(uint32_t){0});
        }
        print_line(&line);
        check(parquet_encode_column(encoder, pieces, piece_count, &m->err), m);
        arena_reset(&m->memory);
    }
}

static void encode_repeated_group(maker *m, parquet_encoder *encoder, size_t text_bytes, uint32_t rows) {
    char *bytes = memset(allocate(m, text_bytes + 1 + COLUMN_TEXT_PADDING, 1), 'x', text_bytes);
    bytes[text_bytes] = 'y';
    str texts[] = {{bytes, text_bytes}, {bytes + text_bytes, 1}};
    uint32_t *codes = allocate(m, rows, sizeof *codes);
    codes[rows - 1] = 1;
    column piece = {.slots = rows, .count = rows, .texts = texts, .text_count = 2, .codes = codes};
    check(parquet_encode_column(encoder, &piece, 1, &m->err), m);
}

static void name_random_fields(parquet_field *fields, arena *names) {
    static const char *const starts[] = {"a.b ", "東京 \"", "list.element.", ""};
    buf line = {0};
    buf_put(&line, '[');
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        buf name = {0};
        fields[i].type = (column_type){(column_scalar)(i / 2), i % 2};
        buf_printf(&name, "%s%zu", starts[i % 5 % COUNT_OF(starts)], i);
        fields[i].name = arena_copy(names, buf_str(&name));
        buf_append(&line, i ? STR(",[") : STR("["));
        json_put_string(&line, fields[i].name);
        buf_printf(&line, ",\"%s\"]", column_type_name(fields[i].type));
        buf_free(&name);
    }
    print_line(&line);
}

int main(int argc, char **argv) {
    bool is_random = argc == 7 && strcmp(argv[1], "random") == 0;
    if (!is_random && !(argc == 5 && strcmp(argv[1], "repeated") == 0)) return 2;
    uint32_t numbers[4] = {0};
    for (int i = 3; i < argc; i++) numbers[i - 3] = (uint32_t)strtoul(argv[i], NULL, 10);

    maker m = {.seed = numbers[0]};
    arena names = {0};
    parquet_field fields[FIELD_COUNT] = {{.name = STR("text"), .type = {COLUMN_VARCHAR, false}}};
    parquet_schema schema = {
        .fields = fields, .count = is_random ? FIELD_COUNT : 1, .page_limit = numbers[3]};
    if (is_random) name_random_fields(fields, &names);

    int fd = open(argv[2], O_WRONLY | O_CREAT | O_TRUNC, 0600);
    parquet_writer *writer;
    parquet_encoder *encoder;
    uint64_t size;
    check(parquet_writer_new(&schema, fd, &writer, &m.err), &m);
    check(parquet_encoder_new(&schema, &encoder, &m.err), &m);
    for (uint32_t group = 0; group < (is_random ? numbers[1] : 1); group++) {
        if (is_random)
            encode_random_group(&m, &schema, encoder, numbers[2]);
        else
            encode_repeated_group(&m, encoder, numbers[0], numbers[1]);
        check(parquet_writer_append(writer, encoder, &m.err), &m);
    }
    check(parquet_writer_finish(writer, &size, &m.err), &m);
    parquet_encoder_free(encoder);
    parquet_writer_free(writer);
    arena_free(&m.memory);
    arena_free(&names);
    return (off_t)size != lseek(fd, 0, SEEK_END) || close(fd) != 0;
}
