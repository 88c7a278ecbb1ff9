/* layout.h: a message's fields as the cells of a row: the table layout of docs/otlp.md. */
#pragma once
#include "otlp/message.h"
#include "shred/builder.h"

enum { LAYOUT_KNOWN_BITS = 10 };

/* A column's node, remembered by the field that it holds or, for an attribute, by that and its key. */
typedef struct {
    const void *owner;
    shred_node *node;
    size_t key_len;
} layout_known_node;

/* Set the first three members and zero the rest. */
typedef struct {
    shred_builder *builder; /* owns the nodes, the lists' elements and any new text */
    otlp_signal signal;
    uint32_t max_depth;

    buf cells; /* shred_cell */
    buf scratch;
    layout_known_node known[1 << LAYOUT_KNOWN_BITS];
} otlp_layout;

/* Call it after builder_begin, which may free the nodes. */
void layout_forget_nodes(otlp_layout *l);

/* Appends the cells of the message of a FIELD_ROWS. A scope's or a resource's `schemaUrl` comes last. */
void layout_put(otlp_layout *l, const otlp_schema *schema, const otlp_message *m);

void layout_free(otlp_layout *l);
