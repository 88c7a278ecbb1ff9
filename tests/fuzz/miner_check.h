/* What must hold for any lines: each comes back from its row and the audit events alone, also when the tree
 * is saved and restored between them. The fuzzer and the seeded test share it. */
#pragma once
#include <assert.h>

#include "mine/head.h"
#include "mine/mine.h"

enum { CHECK_TEMPLATES = 64 };

typedef struct {
    mine_settings settings;
    mine_tree *tree;
    uint64_t next_id;
    buf texts[CHECK_TEMPLATES + 1], states[CHECK_TEMPLATES + 1]; /* by id */
    uint32_t versions[CHECK_TEMPLATES + 1];
} miner_check;

static inline void check_restart(miner_check *c) {
    smew_error err;
    buf state = {0};
    for (uint64_t id; c->tree && mine_next_changed(c->tree, &id, &state);) {
        c->states[id].len = 0;
        buf_append(&c->states[id], buf_str(&state));
    }
    buf_free(&state);
    mine_free(c->tree);
    smew_status rc = mine_new(&c->settings, &c->tree, &err);
    for (uint64_t id = 1; !rc && id < c->next_id; id++)
        rc = mine_restore(c->tree, id, buf_str(&c->states[id]), &err);
    assert(!rc);
}

static inline void check_line(miner_check *c, str line) {
    line_head head = line_head_read(line, INT64_C(1800000000000000000));
    assert(head.time_nanos >= 0 && head.severity <= 24);
    smew_error err;
    mine_row row;
    smew_status rc =
        mine_line(c->tree, (mine_origin){.severity = head.severity}, line, &c->next_id, &row, &err);
    assert(!rc && c->next_id <= CHECK_TEMPLATES + 1);
    for (const mine_event *e = row.events; e < row.events + row.event_count; e++) {
        buf *text = &c->texts[e->template_id];
        assert(e->old_version == c->versions[e->template_id] && str_equal(e->old_template, buf_str(text)));
        c->versions[e->template_id] = e->new_version;
        text->len = 0;
        buf_append(text, e->new_template);
    }
    assert((row.failure != MINE_NO_FAILURE) == (row.template_id == 0));
    if (row.failure || row.has_overflow) {
        assert(row.keeps_body);
        return;
    }
    buf rebuilt = {0};
    bool fits = mine_rebuild(&rebuilt, buf_str(&c->texts[row.template_id]), row.params, row.param_count,
                             row.separators, row.separator_count);
    assert(fits && row.template_version == c->versions[row.template_id] &&
           str_equal(buf_str(&rebuilt), line));
    buf_free(&rebuilt);
}

static inline void check_lines(str text) {
    miner_check c = {.settings = mine_defaults, .next_id = 1};
    c.settings.max_templates = CHECK_TEMPLATES;
    c.settings.max_node_children = 4;
    c.settings.max_line_tokens = 24;
    bool more = true;
    for (size_t lines = 0; more; lines++) {
        if (lines % 7 == 0) check_restart(&c);
        check_line(&c, str_take_until(&text, '\n', &more));
    }
    mine_free(c.tree);
    for (size_t id = 0; id <= CHECK_TEMPLATES; id++) {
        buf_free(&c.texts[id]);
        buf_free(&c.states[id]);
    }
}
