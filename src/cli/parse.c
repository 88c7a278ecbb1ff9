/* parse.c: the `parse` command, which shows what the SQL parser makes of some text. */
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/json_text.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "ingest/input.h"
#include "smew_sql.h"

typedef enum { SHOW_SQL, SHOW_DIGEST, SHOW_TREE } parse_view;
enum { STATUS_COUNT = SMEW_SQL_ERROR + 1 };

typedef struct {
    const char *dialect;
    parse_view show;
    bool jsonl, summary;
} parse_settings;

static const char *const dialect_names[] = {"mysql", "postgresql", "duckdb", NULL};
static const char *const status_names[] = {"ok", "classified", "error"};

static const cli_option parse_options[] = {
    {"dialect", .kind = OPTION_TEXT, offsetof(parse_settings, dialect), "DIALECT",
     "mysql, postgresql or duckdb; required"},
    {"show", .kind = OPTION_CHOICE, offsetof(parse_settings, show), "WHAT",
     "what to print for each statement", .choices = (const char *const[]){"sql", "digest", "tree", NULL},
     .fallback = "sql"},
    {"jsonl", .kind = OPTION_FLAG, offsetof(parse_settings, jsonl),
     .help = "read one {\"sql\": ...} a line, and write one object a line"},
    {"summary", .kind = OPTION_FLAG, offsetof(parse_settings, summary),
     .help = "print only the counts, by kind of statement"},
    {0},
};

typedef struct {
    const parse_settings *settings;
    const char *file_name;
    FILE *file;
    input *named_file; /* behind `file`, unless that is standard input */
    smew_error read_failure;
    smew_sql_parser *parser;
    smew_sql_emitter *emitter;
    buf out, sql, digest, message;
    uint64_t counts[SMEW_SQL_KIND_COUNT][STATUS_COUNT];
    smew_error last_error; /* a syntax error, held back so that the command can fail with it */
    bool to_terminal, reader_gone;
} parse_job;

/* A place in some text, which only moves forward, so that many errors cost one pass. */
typedef struct {
    size_t offset, line, column;
} text_position;

static void describe_error(buf *out, text_position *at, str text, size_t offset, const char *error) {
    for (; at->offset < offset; at->offset++) {
        char c = text.ptr[at->offset];
        at->line += c == '\n';
        at->column = c == '\n' ? 0 : at->column + ((c & 0xc0) != 0x80);
    }
    buf_printf(out, "line %zu, column %zu: %s", at->line + 1, at->column + 1, error);
}

static smew_status flush(parse_job *job, smew_error *err) {
    buf safe = {0};
    if (job->to_terminal) terminal_put_lines(&safe, buf_str(&job->out));
    str text = buf_str(job->to_terminal ? &safe : &job->out);
    smew_status rc = job->out.failed || safe.failed ? err_no_memory(err) : SMEW_OK;
    if (!rc && (fwrite(text.ptr, 1, text.len, stdout) < text.len || fflush(stdout))) {
        job->reader_gone = errno == EPIPE;
        if (!job->reader_gone) rc = err_errno(err, "could not write the output");
    }
    job->out.len = 0;
    buf_free(&safe);
    return rc;
}

static void put_emitted(parse_job *job, buf *out, const smew_sql_statement *statement, smew_sql_mode mode) {
    smew_sql_output text = smew_sql_emit(job->emitter, statement, &(smew_sql_emit_options){.mode = mode});
    out->failed |= !text.text;
    if (text.text) buf_write(out, text.text, text.length);
}

static void put_tree(buf *out, const smew_sql_node *node, int depth) {
    buf_printf(out, "%*s%s ", 2 * depth, "", smew_sql_node_kind_name(node->kind));
    terminal_put(out, (str){node->text, node->length});
    buf_printf(out, "%s[%" PRIu32 ", %" PRIu32 ")\n", node->length ? " " : "", node->start, node->end);
    for (node = node->child; node; node = node->next) put_tree(out, node, depth + 1);
}

static void put_statement(parse_job *job, const smew_sql_statement *statement) {
    buf *out = &job->out;
    if (job->settings->show == SHOW_SQL) {
        put_emitted(job, out, statement, SMEW_SQL_ROUND_TRIP);
        buf_append(out, STR(";\n"));
    } else if (job->settings->show == SHOW_DIGEST) {
        job->digest.len = 0;
        put_emitted(job, &job->digest, statement, SMEW_SQL_DIGEST);
        out->failed |= job->digest.failed;
        buf_printf(out, "%016" PRIx64 "  ", smew_sql_hash(job->digest.ptr, job->digest.len));
        buf_append(out, buf_str(&job->digest));
        buf_put(out, '\n');
    } else if (statement->tree) {
        put_tree(out, statement->tree, 0);
    } else {
        buf_printf(out, "%s (classified)", smew_sql_kind_name(statement->about.kind));
        if (statement->about.name.text) {
            buf_put(out, ' ');
            terminal_put(out, (str){statement->about.name.text, statement->about.name.length});
        }
        buf_put(out, '\n');
    }
}

static str without_byte_order_mark(str text) {
    return str_starts_with(text, STR("\xef\xbb\xbf")) ? str_skip(text, 3) : text;
}

/* A named file may be compressed. Standard input is read directly, so that each line gets its answer at once.
 */
static ssize_t read_named_file(void *context, char *out, size_t room) {
    parse_job *job = context;
    buf got = {0};
    smew_status rc = input_fill(job->named_file, &got, room, &job->read_failure);
    size_t length = got.len;
    memcpy(out, buf_str(&got).ptr, length);
    buf_free(&got);
    return rc ? -1 : (ssize_t)length;
}

static smew_status read_error(const parse_job *job, smew_error *err) {
    if (job->read_failure.code) return *err = job->read_failure, err->code;
    return ferror(job->file) ? err_errno(err, "could not read %s", job->file_name) : SMEW_OK;
}

static smew_status parse_script(parse_job *job, smew_error *err) {
    buf *script = &job->sql;
    for (size_t got = 1; got && buf_reserve(script, 1 << 16); script->len += got)
        got = fread(script->ptr + script->len, 1, 1 << 16, job->file);
    smew_status rc = script->failed ? err_no_memory(err) : read_error(job, err);
    str text = without_byte_order_mark(buf_str(script));
    text_position position = {0};
    for (size_t offset = 0; !rc && offset < text.len && !job->reader_gone;) {
        const smew_sql_statement *statement =
            smew_sql_parse(job->parser, text.ptr + offset, text.len - offset);
        if (statement->about.kind != SMEW_SQL_EMPTY) job->counts[statement->about.kind][statement->status]++;
        if (statement->error) {
            if (job->last_error.code) terminal_report(&job->last_error);
            job->message.len = 0;
            describe_error(&job->message, &position, text, offset + statement->error_offset,
                           statement->error);
            err_fill(&job->last_error, SMEW_INVALID, -1, "%s, %s", job->file_name, buf_cstr(&job->message));
        } else if (!job->settings->summary && statement->about.kind != SMEW_SQL_EMPTY) {
            put_statement(job, statement);
            rc = flush(job, err);
        }
        offset += statement->next;
    }
    return rc;
}

/* What a line's "sql" comes to. With several statements, the worst status and the first kind count. */
typedef struct {
    smew_sql_status status;
    smew_sql_kind kind;
    size_t error_offset;
} outcome;

static outcome parse_all(parse_job *job, str text) {
    outcome all = {SMEW_SQL_OK, SMEW_SQL_EMPTY, 0};
    for (size_t offset = 0; offset < text.len;) {
        const smew_sql_statement *statement =
            smew_sql_parse(job->parser, text.ptr + offset, text.len - offset);
        if (offset == 0) all.kind = statement->about.kind;
        if (statement->status > all.status) all.status = statement->status;
        if (statement->error) {
            all.error_offset = offset + statement->error_offset;
            describe_error(&job->message, &(text_position){0}, text, all.error_offset, statement->error);
            break;
        }
        if (offset) {
            buf_append(&job->sql, STR("; "));
            buf_append(&job->digest, STR("; "));
        }
        put_emitted(job, &job->sql, statement, SMEW_SQL_ROUND_TRIP);
        put_emitted(job, &job->digest, statement, SMEW_SQL_DIGEST);
        offset += statement->next;
    }
    return all;
}

static void put_record(parse_job *job, outcome result, bool has_position) {
    buf *out = &job->out;
    out->failed |= job->sql.failed || job->digest.failed || job->message.failed;
    buf_printf(out, "{\"status\":\"%s\",\"kind\":\"%s\",\"sql\":", status_names[result.status],
               smew_sql_kind_name(result.kind));
    if (result.status == SMEW_SQL_ERROR) {
        buf_append(out, STR("null,\"digest\":null,\"error\":"));
        json_put_string(out, buf_str(&job->message));
        if (has_position) buf_printf(out, ",\"offset\":%zu", result.error_offset);
    } else {
        json_put_string(out, buf_str(&job->sql));
        buf_append(out, STR(",\"digest\":"));
        json_put_string(out, buf_str(&job->digest));
        buf_printf(out, ",\"error\":null,\"hash\":\"%016" PRIx64 "\"",
                   smew_sql_hash(job->digest.ptr, job->digest.len));
    }
    buf_append(out, STR("}\n"));
}

/* A bad line gets its own error object, so that output lines stay in step with input lines. */
static void parse_line(parse_job *job, str line, size_t number) {
    job->sql.len = job->digest.len = job->message.len = 0;
    json_error_t problem;
    json_t *record = json_loadb(line.ptr, line.len, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &problem);
    json_t *sql = json_object_get(record, "sql");
    outcome result = {SMEW_SQL_ERROR, SMEW_SQL_UNKNOWN, 0};
    if (json_is_string(sql)) {
        result = parse_all(job, (str){json_string_value(sql), json_string_length(sql)});
    } else {
        buf_printf(&job->message, "line %zu of the input is not a JSON object with a string named \"sql\"%s",
                   number, record ? "" : ": ");
        if (!record) terminal_put(&job->message, str_of(problem.text));
    }
    job->counts[result.kind][result.status]++;
    if (!job->settings->summary) put_record(job, result, json_is_string(sql));
    json_decref(record);
}

static smew_status parse_lines(parse_job *job, smew_error *err) {
    char *line = NULL;
    size_t capacity = 0;
    smew_status rc = SMEW_OK;
    ssize_t length;
    for (size_t number = 1; !rc && !job->reader_gone && (length = getline(&line, &capacity, job->file)) >= 0;
         number++) {
        if (strspn(line, " \t\r\n") == (size_t)length) continue;
        parse_line(job, without_byte_order_mark((str){line, length}), number);
        rc = flush(job, err);
    }
    free(line);
    return rc ? rc : read_error(job, err);
}

static void put_summary(parse_job *job) {
    static const char row[] = "%-12s %10" PRIu64 " %10" PRIu64 " %10" PRIu64 "\n";
    uint64_t total[STATUS_COUNT] = {0};
    buf_printf(&job->out, "%-12s %10s %10s %10s\n", "kind", status_names[0], status_names[1],
               status_names[2]);
    for (smew_sql_kind kind = 0; kind < SMEW_SQL_KIND_COUNT; kind++) {
        const uint64_t *count = job->counts[kind];
        if (count[0] || count[1] || count[2])
            buf_printf(&job->out, row, smew_sql_kind_name(kind), count[0], count[1], count[2]);
        for (int status = 0; status < STATUS_COUNT; status++) total[status] += count[status];
    }
    buf_printf(&job->out, row, "total", total[0], total[1], total[2]);
}

static smew_status run_job(parse_job *job, smew_error *err) {
    if (!job->parser || !job->emitter || !job->file) return err_no_memory(err);
    smew_status rc = job->settings->jsonl ? parse_lines(job, err) : parse_script(job, err);
    if (!rc && job->settings->summary) {
        put_summary(job);
        rc = flush(job, err);
    }
    if (rc || !job->last_error.code) return rc;
    *err = job->last_error;
    return err->code;
}

static smew_status run_parse(cli_context *cli, void *opaque, smew_error *err) {
    const parse_settings *settings = opaque;
    if (!settings->dialect)
        return cli_usage_error(cli, err, "\"smew parse\" needs --dialect: mysql, postgresql or duckdb");
    unsigned dialect = 0;
    const cli_option choice = {"dialect", .kind = OPTION_CHOICE, .choices = dialect_names};
    if (options_apply(&choice, settings->dialect, &dialect, NULL, err)) return cli->misused = true, err->code;
    const char *path =
        cli->operands.count && strcmp(cli->operands.items[0], "-") != 0 ? cli->operands.items[0] : NULL;
    parse_job job = {.settings = settings,
                     .file_name = path ? path : "standard input",
                     .file = stdin,
                     .parser = smew_sql_parser_new(dialect),
                     .emitter = smew_sql_emitter_new(),
                     .to_terminal = isatty(STDOUT_FILENO)};
    const input_source source = {.name = path, .path = path};
    const atomic_bool never = false;
    _Atomic uint64_t bytes_read = 0;
    const input_options options = {.counter = &bytes_read, .stops = {&never, &never}};
    smew_status rc = path ? input_open(&source, &options, &job.named_file, err) : SMEW_OK;
    if (job.named_file) job.file = fopencookie(&job, "r", (cookie_io_functions_t){.read = read_named_file});
    if (!rc) rc = run_job(&job, err);
    if (job.named_file && job.file) fclose(job.file);
    input_close(job.named_file);
    buf *buffers[] = {&job.out, &job.sql, &job.digest, &job.message};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buf_free(buffers[i]);
    smew_sql_emitter_free(job.emitter);
    smew_sql_parser_free(job.parser);
    return rc;
}

const cli_command cli_parse_command = {
    .name = "parse",
    .operands = "[FILE]",
    .max_operands = 1,
    .summary = "check SQL, and show its text, digest or tree",
    .description =
        "Parses the statements in FILE, or on standard input. It runs nothing and opens no database.\n"
        "Each syntax error is reported, and makes the exit status 1. With --jsonl an error is part of\n"
        "the output instead.\n",
    .examples = "  echo 'select * from t where id in (1, 2)' | smew parse --dialect mysql --show digest\n"
                "  smew parse --dialect postgresql queries.jsonl --jsonl --summary\n",
    .options = {{parse_options}},
    .settings_size = sizeof(parse_settings),
    .run = run_parse,
};
