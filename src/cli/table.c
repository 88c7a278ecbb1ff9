/* table.c: rows are measured and drawn a page at a time, so memory stays flat. Most results are one page.
 * When a later page needs wider columns, they widen under a rule.
 *
 *   ┌─────────┬────────┐
 *   │ service │ errors │
 *   │ VARCHAR │ BIGINT │
 *   ├─────────┼────────┤
 *   │ cart    │     12 │
 *   └─────────┴────────┘
 *   1 row
 */
#include "cli/table.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/terminal.h"

enum {
    PAGE_BYTES = 8 << 20,
    FLUSH_BYTES = 64 * 1024,
    HEADER_ROWS = 2,
    GUTTER = 3,             /* "│ " before a cell and " " after it */
    MIN_CUT_WIDTH = 16,     /* a column is left out rather than cut narrower */
    MAX_WHOLE_WIDTH = 48,   /* numbers and times up to this are never cut, since a part would mislead */
    MAX_PADDED_WIDTH = 1000 /* a longer value sticks out, so that it does not pad every other row */
};

typedef enum { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM } cell_style;

typedef struct {
    size_t end;     /* of its text, which starts where the previous cell's ends */
    uint32_t width; /* at most MAX_PADDED_WIDTH + 1, off a terminal */
    cell_style style;
} table_cell;

typedef struct {
    size_t wanted, needed; /* the widest cell, and the widest that must not be cut */
    size_t width, drawn_width;
} table_column;

typedef struct {
    cli_output *output;
    query_result *result;
    size_t screen_width; /* 0 off a terminal */
    bool styled;
    table_column *columns;
    size_t measured, shown; /* how many columns */
    uint64_t rows, max_rows;
    size_t next_row; /* in the result's chunk */
    bool ended;
    buf text, cells; /* the page, already safe for a terminal */
    buf out, scratch;
} table;

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
static size_t larger(size_t a, size_t b) { return a > b ? a : b; }

static void add_cell(table *t, size_t index, str text, cell_style style, bool keep_whole) {
    size_t width = terminal_put_cut(&t->text, text, t->screen_width ? t->screen_width : SIZE_MAX);
    table_column *column = &t->columns[index];
    if (width > MAX_PADDED_WIDTH && !t->screen_width)
        width = MAX_PADDED_WIDTH + 1;
    else
        column->wanted = larger(column->wanted, width);
    column->needed = larger(column->needed, smaller(width, keep_whole ? MAX_WHOLE_WIDTH : MIN_CUT_WIDTH));
    buf_write(&t->cells, &(table_cell){t->text.len, (uint32_t)width, style}, sizeof(table_cell));
}

static void add_row(table *t, size_t row) {
    for (size_t i = 0; i < t->measured; i++) {
        const query_values *values = &t->result->columns[i];
        if (values_is_null(values, row))
            add_cell(t, i, STR("NULL"), STYLE_DIM, true);
        else
            add_cell(t, i, values_text(values, row, &t->scratch), STYLE_PLAIN,
                     values->kind == VALUES_NUMBER || values->kind == VALUES_SPELT);
    }
}

static smew_status fill_page(table *t, smew_error *err) {
    for (; t->rows < t->max_rows && t->text.len + t->cells.len < PAGE_BYTES; t->rows++) {
        if (t->next_row == t->result->rows) {
            smew_status rc = query_result_next(t->result, err);
            t->next_row = 0;
            t->ended = t->result->rows == 0;
            if (rc) return rc;
            if (t->ended) break;
        }
        add_row(t, t->next_row++);
    }
    return t->text.failed || t->cells.failed || t->scratch.failed ? err_no_memory(err) : SMEW_OK;
}

/* The leading columns that fit the screen, and always one. */
static size_t count_fitting(const table *t) {
    size_t count = 1, used = 1 + GUTTER + t->columns[0].needed;
    while (count < t->measured && (used += GUTTER + t->columns[count].needed) <= t->screen_width) count++;
    return count;
}

/* Gives each column what it needs, then shares out the rest of the screen evenly. */
static void set_widths(table *t) {
    size_t used = 1, widest = larger(t->screen_width, 2 + GUTTER) - 1 - GUTTER;
    for (size_t i = 0; i < t->shown; i++) {
        table_column *column = &t->columns[i];
        column->width = t->screen_width ? smaller(column->needed, widest) : column->wanted;
        used += GUTTER + column->width;
    }
    for (size_t before = 0; used < t->screen_width && used > before;) {
        before = used;
        for (size_t i = 0; i < t->shown && used < t->screen_width; i++) {
            if (t->columns[i].width == t->columns[i].wanted) continue;
            t->columns[i].width++;
            used++;
        }
    }
}

static void draw_rule(table *t, const char *left, const char *between, const char *right) {
    for (size_t i = 0; i < t->shown; i++) {
        buf_append(&t->out, str_of(i ? between : left));
        for (size_t k = 0; k < t->columns[i].width + 2; k++) buf_append(&t->out, STR("─"));
        t->columns[i].drawn_width = t->columns[i].width;
    }
    buf_printf(&t->out, "%s\n", right);
}

static void put_spaces(buf *out, size_t count) {
    if (!buf_reserve(out, count)) return;
    memset(out->ptr + out->len, ' ', count);
    out->len += count;
}

static void draw_row(table *t, size_t row) {
    for (size_t i = 0, at = row * t->measured; i < t->shown; i++, at++) {
        const table_cell *cells = BUF_ITEMS(t->cells, table_cell);
        size_t start = at ? cells[at - 1].end : 0, width = cells[at].width, room = t->columns[i].width;
        str text = {buf_str(&t->text).ptr + start, cells[at].end - start};
        if (width > room && t->screen_width) {
            t->scratch.len = 0;
            width = terminal_put_cut(&t->scratch, text, room);
            text = buf_str(&t->scratch);
        }
        size_t padding = room - smaller(width, room);
        bool to_right = t->result->columns[i].kind == VALUES_NUMBER, styled = t->styled && cells[at].style;
        buf_append(&t->out, STR("│ "));
        if (to_right) put_spaces(&t->out, padding);
        if (styled) buf_append(&t->out, cells[at].style == STYLE_BOLD ? STR("\033[1m") : STR("\033[2m"));
        buf_append(&t->out, text);
        if (styled) buf_append(&t->out, STR("\033[0m"));
        put_spaces(&t->out, to_right ? 1 : padding + 1);
    }
    buf_append(&t->out, STR("│\n"));
}

static smew_status draw_page(table *t, smew_error *err) {
    bool first = t->shown == 0, widened = false;
    if (first) t->shown = t->screen_width ? count_fitting(t) : t->measured;
    set_widths(t);
    for (size_t i = 0; i < t->shown; i++) widened |= t->columns[i].width != t->columns[i].drawn_width;
    if (first)
        draw_rule(t, "┌", "┬", "┐");
    else if (widened)
        draw_rule(t, "├", "┼", "┤");

    smew_status rc = SMEW_OK;
    for (size_t row = 0; !rc && row * t->measured < BUF_COUNT(t->cells, table_cell); row++) {
        if (first && row == HEADER_ROWS) draw_rule(t, "├", "┼", "┤");
        draw_row(t, row);
        if (t->out.len >= FLUSH_BYTES) rc = output_flush(t->output, &t->out, err);
    }
    t->text.len = t->cells.len = 0;
    return rc;
}

static void put_total(buf *out, uint64_t total, uint64_t shown, const char *noun) {
    terminal_put_count(out, total);
    buf_printf(out, " %s%s", noun, total == 1 ? "" : "s");
    if (shown < total) {
        buf_append(out, STR(", "));
        terminal_put_count(out, shown);
        buf_append(out, STR(" shown"));
    }
    buf_put(out, '\n');
}

/* The rows are on the screen before the rest are counted, which may take long. */
static smew_status finish(table *t, smew_error *err) {
    draw_rule(t, "└", "┴", "┘");
    smew_status rc = output_flush(t->output, &t->out, err);
    uint64_t total = t->rows + t->result->rows - t->next_row;
    while (!rc && t->result->rows && !(rc = query_result_skip(t->result, err))) total += t->result->rows;
    if (rc) return rc;
    put_total(&t->out, total, t->rows, "row");
    if (t->shown < t->result->column_count) put_total(&t->out, t->result->column_count, t->shown, "column");
    return output_flush(t->output, &t->out, err);
}

smew_status table_print(cli_output *output, query_result *result, smew_error *err) {
    table t = {.output = output,
               .result = result,
               .screen_width = terminal_width(STDOUT_FILENO),
               .styled = terminal_has_style(STDOUT_FILENO)};
    t.max_rows = t.screen_width && output->max_rows ? output->max_rows : UINT64_MAX;
    t.measured = smaller(result->column_count, t.screen_width ? 1 + t.screen_width / GUTTER : SIZE_MAX);
    t.columns = calloc(t.measured, sizeof *t.columns);
    if (!t.columns) return err_no_memory(err);
    for (size_t i = 0; i < t.measured; i++) add_cell(&t, i, result->columns[i].name, STYLE_BOLD, false);
    for (size_t i = 0; i < t.measured; i++) add_cell(&t, i, result->columns[i].type_name, STYLE_DIM, false);

    smew_status rc = SMEW_OK;
    while (!rc && !t.ended && t.rows < t.max_rows && !output->closed) {
        rc = fill_page(&t, err);
        if (!rc) rc = draw_page(&t, err);
    }
    if (!rc && !output->closed) rc = finish(&t, err);
    free(t.columns);
    buf_free(&t.text);
    buf_free(&t.cells);
    buf_free(&t.out);
    buf_free(&t.scratch);
    return rc;
}
