#include "cli/receipt.h"

#include <errno.h>
#include <inttypes.h>

#include "base/json_text.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "shred/scan.h"

enum { CHANGES_SHOWN = 8, WIDEST_NAME = 60 };

typedef struct {
    const char *json_name;
    const char *label; /* NULL if each has a sentence of its own */
    const char *sentence;
} change_wording;

static const change_wording wordings[] = {
    [CHANGE_ADDED] = {"added", "New columns", NULL},
    [CHANGE_WIDENED] = {"widened", "Widened", NULL},
    [CHANGE_PINNED] = {"converted", "Converted", NULL},
    [CHANGE_DROPPED] = {"dropped", "Dropped, having held only nulls where there are now objects", NULL},
    [CHANGE_MAP] = {"maps", NULL, "has more than 256 keys, so it is a map, kept as one JSON column"},
    [CHANGE_SPLIT_MAP] = {"split_maps", NULL,
                          "has more than 256 keys, so it is a map, and its further keys go to _extra"},
    [CHANGE_MISFITS] = {"misfits", "Did not fit, and went to _extra", NULL},
    [CHANGE_UNUSED_PIN] = {"unused_pins", NULL, "is pinned, but the input has no such field"},
};

static const store_change *changes_of(const receipt *r, size_t *count) {
    *count = BUF_COUNT(r->load->changes.list, store_change);
    return BUF_ITEMS(r->load->changes.list, store_change);
}

static void put_headline(buf *out, const receipt *r) {
    const ingest_receipt *load = r->load;
    buf_append(out, r->is_file ? STR("Wrote ") : STR("Loaded "));
    terminal_put_counted(out, load->rows, "row");
    buf_append(out, r->is_file              ? STR(" to ")
                    : load->changes.created ? STR(" into the new table ")
                                            : STR(" into "));
    terminal_put(out, r->target);
    if (r->is_file) {
        buf_append(out, STR(" ("));
        progress_put_size(out, (double)load->file_size);
        buf_put(out, ')');
    }
    buf_append(out, STR(": "));
    progress_put_size(out, (double)load->bytes);
    buf_printf(out, " in %.2f s, ", r->seconds);
    progress_put_size(out, (double)load->bytes / r->seconds);
    buf_append(out, STR("/s\n"));
}

static void put_change(buf *out, const store_change *change) {
    terminal_put_cut(out, change->column, WIDEST_NAME);
    if (change->kind == CHANGE_MISFITS) {
        buf_append(out, STR(" ("));
        terminal_put_counted(out, change->count, "value");
        buf_put(out, ')');
    } else if (change->kind < CHANGE_DROPPED) {
        buf_put(out, ' ');
        if (change->kind != CHANGE_ADDED) terminal_put(out, change->from);
        if (change->kind != CHANGE_ADDED) buf_append(out, STR(" to "));
        terminal_put(out, change->to);
    }
}

static void put_changes(buf *out, const receipt *r, change_kind kind) {
    const change_wording *wording = &wordings[kind];
    size_t count, shown = 0, total = changes_count(&r->load->changes, kind);
    const store_change *changes = changes_of(r, &count);
    if (total && wording->label) buf_printf(out, "  %s (%zu): ", wording->label, total);
    for (size_t i = 0; i < count && shown < CHANGES_SHOWN; i++) {
        if (changes[i].kind != kind) continue;
        buf_append(out, !wording->label ? STR("  ") : shown ? STR(", ") : STR(""));
        put_change(out, &changes[i]);
        if (!wording->label) buf_printf(out, " %s\n", wording->sentence);
        shown++;
    }
    if (shown < total) buf_printf(out, "%sand %zu more", wording->label ? " " : "  ", total - shown);
    if (shown < total || (total && wording->label)) buf_put(out, '\n');
}

static void put_extra(buf *out, uint64_t count, const char *why) {
    if (!count) return;
    buf_append(out, STR("  Kept in _extra: "));
    terminal_put_counted(out, count, "value");
    buf_printf(out, " %s\n", why);
}

static void put_faults(buf *out, const receipt *r, const ingest_faults *faults, const char *verb,
                       const char *kept) {
    if (!faults->count) return;
    buf_printf(out, "Warning: %s ", verb);
    terminal_put_counted(out, faults->count, "record");
    buf_printf(out, "; %s in ", kept);
    terminal_put(out, r->rejects_place);
    buf_put(out, '\n');
    for (size_t i = 0; i < faults->count && i < INGEST_EXAMPLES; i++) {
        buf_append(out, STR("  "));
        terminal_put(out, str_of(faults->first[i].source));
        buf_printf(out, ", line %" PRIu64 ": %s\n", faults->first[i].line, faults->first[i].reason);
    }
    for (size_t i = 0; i < faults->count && i < INGEST_EXAMPLES; i++) {
        if (!strstr(faults->first[i].reason, "UTF-8")) continue;
        buf_append(out, STR("  If the file has another encoding, name it, as in --encoding WINDOWS-1252\n"));
        break;
    }
}

/* The path is there to be pasted into a shell. */
static void put_offer(buf *out, str path) {
    bool is_plain =
        strspn(path.ptr, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-") == path.len;
    buf_append(
        out,
        STR("The input is one document that wraps an array. For a row per element, load it with --explode "));
    if (!is_plain) buf_put(out, '\'');
    for (bool more = true; more;) {
        terminal_put(out, str_take_until(&path, '\'', &more));
        if (more) buf_append(out, STR("'\\''"));
    }
    buf_append(out, is_plain ? STR("\n") : STR("'\n"));
}

static void put_variants(buf *out, const variant_counts *counts) {
    const struct {
        uint64_t count;
        const char *noun, *outcome;
    } lines[] = {
        {counts->coerced, "document", "had an integer of 2^63 or more, which is a string in the companion"},
        {counts->skipped, "document",
         "had keys or nesting that DuckLake cannot hold, so the companion is NULL"},
        {counts->fallbacks, "load", "failed with its companions, and was stored without them"},
        {counts->renamed_keys, "field", "had a VARIANT column's name, and got another"},
        {counts->schema_errors, "source", "got no companion: its name is taken, or its members have columns"},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        if (!lines[i].count) continue;
        buf_append(out, STR("  VARIANT: "));
        terminal_put_counted(out, lines[i].count, lines[i].noun);
        buf_printf(out, " %s\n", lines[i].outcome);
    }
}

static void put_text(buf *out, const receipt *r) {
    const ingest_receipt *load = r->load;
    put_headline(out, r);
    for (change_kind kind = 0; kind < COUNT_OF(wordings); kind++) put_changes(out, r, kind);
    if (load->changes.is_full)
        buf_printf(out,
                   "  The limit of %" PRIu32
                   " columns (--max-columns) is reached, so further fields go to _extra\n",
                   load->changes.max_columns);
    put_extra(out, load->changes.extra.without_column, "with no column");
    put_extra(out, load->changes.extra.displaced, "that another of the same field displaced");
    put_extra(out, load->changes.extra.rounded, "with more digits than the column holds");
    put_variants(out, &load->changes.variants);
    put_faults(out, r, &load->rejected, "rejected", "see the text");
    put_faults(out, r, &load->repaired, "repaired", "see the original text");
    if (load->childless) {
        buf_append(out, STR("Warning: "));
        terminal_put_counted(out, load->childless, "exploded object");
        buf_append(out, STR(" had no object at the path, so no row has their other fields\n"));
    }
    if (load->changes.is_slow_for_width)
        buf_append(out, STR("So wide a table loads many times faster on the Parquet engine. Make it with "
                            "--engine parquet\n"));
    if (load->offer.len) put_offer(out, load->offer);
    if (load->otlp_offer)
        buf_printf(
            out,
            "The input is an OpenTelemetry export. For a row per record, load it with --transform otlp-%s\n",
            otlp_signal_name(load->otlp_offer));
}

static void put_json_changes(buf *out, const receipt *r, change_kind kind) {
    size_t count, shown = 0;
    const store_change *changes = changes_of(r, &count);
    buf_printf(out, ",\"%s\":[", wordings[kind].json_name);
    for (const store_change *change = changes; count && change < changes + count; change++) {
        if (change->kind != kind) continue;
        buf_printf(out, "%s{\"column\":", shown++ ? "," : "");
        json_put_string(out, change->column);
        if (kind == CHANGE_WIDENED || kind == CHANGE_PINNED) {
            buf_append(out, STR(",\"from\":"));
            json_put_string(out, change->from);
        }
        if (kind < CHANGE_DROPPED) {
            buf_append(out, STR(",\"type\":"));
            json_put_string(out, change->to);
        }
        if (kind == CHANGE_MISFITS) buf_printf(out, ",\"count\":%" PRIu64, change->count);
        buf_put(out, '}');
    }
    buf_put(out, ']');
}

/* A file's name need not be UTF-8, but JSON must be. */
static void put_json_target(buf *out, str target) {
    buf escaped = {0};
    terminal_put(&escaped, target);
    json_put_string(out, scan_scalar.is_utf8(target) ? target : buf_str(&escaped));
    out->failed |= escaped.failed;
    buf_free(&escaped);
}

static void put_json(buf *out, const receipt *r) {
    const ingest_receipt *load = r->load;
    const shred_extra_counts *extra = &load->changes.extra;
    buf_append(out, r->is_file ? STR("{\"file\":") : STR("{\"table\":"));
    put_json_target(out, r->target);
    if (r->is_file) buf_printf(out, ",\"file_bytes\":%" PRIu64, load->file_size);
    buf_printf(out,
               ",\"created\":%s,\"rows\":%" PRIu64 ",\"bytes\":%" PRIu64 ",\"seconds\":%.3f,\"columns\":%zu",
               load->changes.created ? "true" : "false", load->rows, load->bytes, r->seconds,
               load->changes.column_count);
    buf_printf(out, ",\"rejected\":%" PRIu64 ",\"repaired\":%" PRIu64 ",\"childless\":%" PRIu64,
               load->rejected.count, load->repaired.count, load->childless);
    for (change_kind kind = 0; kind < COUNT_OF(wordings); kind++) put_json_changes(out, r, kind);
    const variant_counts *v = &load->changes.variants;
    if (v->coerced || v->skipped || v->fallbacks || v->renamed_keys || v->schema_errors)
        buf_printf(out,
                   ",\"variant\":{\"coerced\":%" PRIu64 ",\"skipped\":%" PRIu64 ",\"fallbacks\":%" PRIu64
                   ",\"renamed_keys\":%" PRIu64 ",\"schema_errors\":%" PRIu64 "}",
                   v->coerced, v->skipped, v->fallbacks, v->renamed_keys, v->schema_errors);
    buf_printf(out,
               ",\"column_limit_reached\":%s,\"extra\":{\"without_column\":%" PRIu64 ",\"displaced\":%" PRIu64
               ",\"rounded\":%" PRIu64 ",\"misfits\":%" PRIu64 "},\"explode\":",
               load->changes.is_full ? "true" : "false", extra->without_column, extra->displaced,
               extra->rounded, extra->misfits);
    if (load->offer.len)
        json_put_string(out, load->offer);
    else
        buf_append(out, STR("null"));
    if (load->otlp_offer)
        buf_printf(out, ",\"transform\":\"otlp-%s\"}\n", otlp_signal_name(load->otlp_offer));
    else
        buf_append(out, STR(",\"transform\":null}\n"));
}

void receipt_put(buf *out, const receipt *r, bool as_json) { (as_json ? put_json : put_text)(out, r); }

smew_status receipt_print_text(const buf *text, bool as_json, smew_error *err) {
    buf safe = {0};
    FILE *stream = as_json ? stdout : stderr;
    terminal_put_lines(&safe, buf_str(text));
    smew_status rc = text->failed || safe.failed ? err_no_memory(err) : SMEW_OK;
    if (!rc && (fputs(buf_cstr(&safe), stream) < 0 || fflush(stream)) && as_json && errno != EPIPE)
        rc = err_errno(err, "the load is complete, but its receipt could not be written");
    buf_free(&safe);
    return rc;
}

smew_status receipt_print(const receipt *r, bool as_json, smew_error *err) {
    buf text = {0};
    receipt_put(&text, r, as_json);
    smew_status rc = receipt_print_text(&text, as_json, err);
    buf_free(&text);
    return rc;
}
