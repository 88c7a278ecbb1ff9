/* mine.h: the online template miner. One tree holds one tenant's templates and belongs to one thread at a
 * time.
 *
 *   line        "rx 17 bytes  from=db-2"
 *   template    "rx <*> bytes from= <*>"
 *   params      "17", "db-2"
 *   separators  "", " ", " ", "  ", "", ""
 */
#pragma once
#include <stdint.h>

#include "base/buf.h"

/* The numbers are those of the files. */
typedef enum {
    MINE_IP,
    MINE_UUID,
    MINE_NUM,
    MINE_HEX,
    MINE_TS,
    MINE_PATH,
    MINE_STR,
    MINE_OVERFLOW,
    MINE_TAG_COUNT
} mine_tag;

typedef enum {
    MINE_WIDENED = 0,
    MINE_TYPE_EXPANDED = 1,
    MINE_WIDENING_REJECTED = 2,
    MINE_CREATED = 6
} mine_event_kind;

typedef enum {
    MINE_NO_FAILURE,
    MINE_NO_TOKENS,
    MINE_TOO_MANY_TOKENS,
    MINE_NOT_TEXT, /* a NUL, or invalid UTF-8 */
    MINE_TOO_MANY_TEMPLATES,
    MINE_DEGENERATE,
    MINE_FAILURE_COUNT
} mine_failure;

typedef struct {
    float similarity_threshold, similarity_floor;
    uint32_t param_byte_limit, prefix_depth, max_node_children, max_templates, max_line_tokens;
} mine_settings;

extern const mine_settings mine_defaults;

/* Names the first setting that is out of its range. */
SMEW_CHECKED smew_status mine_settings_check(const mine_settings *settings, smew_error *err);

/* Lines share a template only if they share this. A scope that is NULL has a NULL ptr. */
typedef struct {
    uint8_t severity;
    str scope;
} mine_origin;

typedef struct {
    uint32_t slot;       /* wildcards are counted from 0 */
    uint8_t types_added; /* bit n stands for tag n */
} mine_expansion;

typedef struct {
    mine_event_kind kind;
    uint64_t template_id;
    uint32_t old_version, new_version;
    str old_template, new_template;
    const uint32_t *positions; /* MINE_WIDENED */
    size_t position_count;
    const mine_expansion *expansions; /* MINE_TYPE_EXPANDED */
    size_t expansion_count;
    str reason; /* MINE_WIDENING_REJECTED: a JSON object */
} mine_event;

/* What is stored for one record. It borrows from the tree until its next call. Params and separators point
 * into the line, except for the text of a MINE_OVERFLOW. Both lists are empty when template_id is 0. */
typedef struct {
    uint64_t template_id;
    uint32_t template_version;
    float confidence;
    mine_failure failure; /* any but MINE_NO_FAILURE sets `lossy_flag` */
    bool keeps_body, has_overflow;
    const str *params;
    const uint8_t *tags; /* a mine_tag for each param */
    size_t param_count;
    const str *separators;
    size_t separator_count;
    const mine_event *events; /* in order */
    size_t event_count;
} mine_row;

typedef struct mine_tree mine_tree;

SMEW_CHECKED smew_status mine_new(const mine_settings *settings, mine_tree **out, smew_error *err);
void mine_free(mine_tree *tree);

/* Mines any bytes. A new template takes *next_id and raises it. Fails only when memory runs out. */
SMEW_CHECKED smew_status mine_line(mine_tree *tree, mine_origin origin, str line, uint64_t *next_id,
                                   mine_row *out, smew_error *err);

/* The row of a body that is not a string: one template, with empty text, for each origin and event name. At
 * max_templates it fails as a line does. An event name that is NULL has a NULL ptr. */
SMEW_CHECKED smew_status mine_structured(mine_tree *tree, mine_origin origin, str event_name,
                                         uint64_t *next_id, mine_row *out, smew_error *err);

size_t mine_template_count(const mine_tree *tree);

/* ---- Keeping a tree. After a failed commit, free it and restore it from what was stored. ---- */

/* Gives a template that has changed since it was last given, or false if there is none. Its state, which is
 * opaque bytes, replaces the content of *state. */
bool mine_next_changed(mine_tree *tree, uint64_t *template_id, buf *state);

/* Puts a template back. Restore a tree's templates in the order of their ids. */
SMEW_CHECKED smew_status mine_restore(mine_tree *tree, uint64_t template_id, str state, smew_error *err);

/* ---- Reading ---- */

/* Appends the line. False if the numbers of params and separators do not fit the template's text. */
bool mine_rebuild(buf *out, str template_text, const str *params, size_t param_count, const str *separators,
                  size_t separator_count);

const char *mine_event_type(mine_event_kind kind);   /* as in the audit files: "template_widened" */
const char *mine_failure_name(mine_failure failure); /* "too_many_tokens" */
