/* Pages, the choice of encoding, limits and failures. tests/interop has other readers check the values. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "parquet/chunk.h"
#include "unit/unit.h"

enum { ROWS = 20000 };

static format_chunk encode_chunk(column_type type, const column *pieces, size_t count, uint32_t page_limit) {
    chunk_encoder *e = chunk_encoder_new(&(parquet_schema){.page_limit = page_limit});
    parquet_field field = {.type = type};
    parquet_leaf leaf;
    leaves_of(&field, &leaf);
    chunk_output out = {0};
    format_chunk chunk;
    smew_error err;
    assert_int_equal(chunk_encode(e, &leaf, pieces, count, &out, &chunk, &err), SMEW_OK);
    assert_int_equal(chunk.compressed_size, out.pages.len);
    buf_free(&out.pages);
    chunk_encoder_free(e);
    return chunk;
}

static format_chunk encode_integers(const int64_t *integers, uint32_t page_limit) {
    column piece = {.slots = ROWS, .count = ROWS, .integers = integers};
    return encode_chunk((column_type){COLUMN_BIGINT, false}, &piece, 1, page_limit);
}

static void integers_get_the_encoding_that_suits_them(void **state) {
    (void)state;
    static int64_t serial[ROWS], few[ROWS];
    uint64_t seed = 3;
    for (size_t i = 0; i < ROWS; i++) {
        serial[i] = 1767225600000000 + 37000 * (int64_t)i;
        few[i] = 1000003 * (int64_t)random_below(&seed, 16);
    }
    format_chunk chunk = encode_integers(serial, 0);
    assert_int_equal(chunk.encoding, FORMAT_DELTA_BINARY_PACKED);
    assert_in_range(chunk.compressed_size, 1, 100);
    chunk = encode_integers(few, 0);
    assert_int_equal(chunk.encoding, FORMAT_RLE_DICTIONARY);
    assert_in_range(chunk.compressed_size, ROWS / 2, ROWS / 2 + 300);

    assert_int_equal(encode_integers(serial, 8000).data_pages, ROWS / 1000);
}

static void a_page_takes_whole_rows_up_to_its_limit(void **state) {
    (void)state;
    /* Lists of 3, 3, 20, 4, 4 and 1 doubles, in pages of 8: the pieces' ends do not end a page. */
    double doubles[35];
    for (size_t i = 0; i < COUNT_OF(doubles); i++) doubles[i] = (double)i;
    const column first = {30, 30, .doubles = doubles}, second = {5, 5, .doubles = doubles + 30};
    const column pieces[] = {{4, 4, .offsets = (uint32_t[]){0, 3, 6, 26, 30}, &first},
                             {0},
                             {2, 2, .offsets = (uint32_t[]){0, 4, 5}, &second}};
    const column_type type = {COLUMN_DOUBLE, true};
    assert_int_equal(encode_chunk(type, pieces, 3, 8 * sizeof(double)).data_pages, 4);
    assert_int_equal(encode_chunk(type, pieces, 3, 1).data_pages, 6);
}

static void billions_of_nulls_are_only_runs(void **state) {
    (void)state;
    const column pieces[] = {{.slots = UINT32_MAX},
                             {UINT32_MAX, 1, &(uint32_t){UINT32_MAX - 1}, .integers = &(int64_t){7}}};
    format_chunk chunk = encode_chunk((column_type){COLUMN_BIGINT, false}, pieces, 2, 0);
    assert_int_equal(chunk.null_count, 2 * (uint64_t)UINT32_MAX - 1);
    assert_int_equal(chunk.data_pages, 1 << 13);
    assert_in_range(chunk.size, 1, 64 << 13);
}

static void assert_refused(column_type type, column piece, const char *message) {
    parquet_schema schema = {.fields = &(parquet_field){.name = STR("a.b"), .type = type}, .count = 1};
    parquet_encoder *encoder;
    smew_error err;
    assert_int_equal(parquet_encoder_new(&schema, &encoder, &err), SMEW_OK);
    assert_int_equal(parquet_encode_column(encoder, &piece, 1, &err), SMEW_LIMIT);
    assert_string_equal(err.message, message);
    assert_int_equal(parquet_encode_column(encoder, &(column){.slots = 1}, 1, &err), SMEW_OK);
    parquet_encoder_free(encoder);
}

static void what_parquet_cannot_hold_is_refused_by_name(void **state) {
    (void)state;
    const int128 ten_to_19 = UINT64_C(10000000000000000000), ten_to_38 = ten_to_19 * ten_to_19;
    assert_refused((column_type){COLUMN_DECIMAL, false}, (column){1, 1, .decimals = &ten_to_38},
                   "column \"a.b\": a decimal has more than 38 digits");
    assert_refused((column_type){COLUMN_DATE, false},
                   (column){1, 1, .integers = &(int64_t){INT64_C(1) << 31}},
                   "column \"a.b\": a date is too far from 1970 for Parquet's 32 bits");

    const column nulls = {.slots = UINT32_C(1) << 31};
    assert_refused((column_type){COLUMN_BIGINT, true},
                   (column){1, 1, .offsets = (uint32_t[]){0, nulls.slots}, &nulls},
                   "column \"a.b\": a list has more than the 2147483647 elements that Parquet allows");

    const size_t size = 768 << 20;
    char *zeros = mmap(NULL, size + COLUMN_TEXT_PADDING, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(zeros, MAP_FAILED);
    const str large[] = {{zeros, size}, {zeros, size - 1}, {zeros, size - 2}};
    const column texts = {3, 3, .texts = large, .text_count = 3};
    assert_refused((column_type){COLUMN_VARCHAR, true}, (column){1, 1, .offsets = (uint32_t[]){0, 3}, &texts},
                   "column \"a.b\": one row's value is too large for a Parquet page, which holds 2000 MiB");
    munmap(zeros, size + COLUMN_TEXT_PADDING);
}

static const parquet_schema one_integer = {&(parquet_field){.name = {"n", 1}, .type = {COLUMN_BIGINT, false}},
                                           .count = 1};

/* Writes a small file through a pipe, with a group for each piece. */
static size_t write_groups(const column *pieces, size_t count, char *file, size_t room) {
    int ends[2];
    parquet_encoder *encoder;
    parquet_writer *writer;
    smew_error err;
    uint64_t size;
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(parquet_encoder_new(&one_integer, &encoder, &err), SMEW_OK);
    assert_int_equal(parquet_writer_new(&one_integer, ends[1], &writer, &err), SMEW_OK);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(parquet_encode_column(encoder, &pieces[i], 1, &err), SMEW_OK);
        assert_int_equal(parquet_writer_append(writer, encoder, &err), SMEW_OK);
    }
    assert_int_equal(parquet_writer_finish(writer, &size, &err), SMEW_OK);
    assert_int_equal(read(ends[0], file, room), size);
    parquet_writer_free(writer);
    parquet_encoder_free(encoder);
    close(ends[0]);
    close(ends[1]);
    return size;
}

static void a_group_with_no_rows_leaves_no_trace(void **state) {
    (void)state;
    const column pieces[] = {{0}, {2, 2, .integers = (int64_t[]){1, 2}}, {0}};
    char with[1024], without[1024];
    size_t size = write_groups(pieces, 3, with, sizeof with);
    assert_int_equal(write_groups(pieces + 1, 1, without, sizeof without), size);
    assert_memory_equal(with, without, size);
}

static void a_full_disk_is_an_error(void **state) {
    (void)state;
    int fd = open("/dev/full", O_WRONLY);
    parquet_writer *writer;
    smew_error err;
    assert_int_equal(parquet_writer_new(&one_integer, fd, &writer, &err), SMEW_IO);
    assert_string_equal(err.message, "could not write the Parquet file: No space left on device");
    close(fd);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_get_the_encoding_that_suits_them),
        cmocka_unit_test(a_page_takes_whole_rows_up_to_its_limit),
        cmocka_unit_test(billions_of_nulls_are_only_runs),
        cmocka_unit_test(what_parquet_cannot_hold_is_refused_by_name),
        cmocka_unit_test(a_group_with_no_rows_leaves_no_trace),
        cmocka_unit_test(a_full_disk_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
