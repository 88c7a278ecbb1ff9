/* layout.h: a message's fields as the cells of a row: the table layout of docs/otlp.md. */
#pragma once
#include "otlp/message.h"
#include "shred/builder.h"

enum { LAYOUT_SHAPES = 64 }; /* more than there are schemas */

/* What is worth remembering about a schema from one message to the next. */
typedef struct {
    const otlp_schema *schema;
    uint32_t always;                     /* a bit for each field that has cells even when it is absent */
    shred_node *nodes[OTLP_MOST_FIELDS]; /* by number; NULL until needed */
} layout_shape;

/* Set the first three members and zero the rest. */
typedef struct {
    shred_builder *builder; /* owns the nodes, the lists' elements and any new text */
    otlp_signal signal;
    uint32_t max_depth;

    buf cells; /* shred_cell */
    buf scratch;
    lookup attributes; /* from a schema and a key to a node */
    struct {
        layout_shape shapes[LAYOUT_SHAPES];
        shred_node *timestamp, *duration, *metric_type, *resource_url;
    } known;
} otlp_layout;

/* Call it after builder_begin, which may free the nodes. */
void layout_forget_nodes(otlp_layout *l);

/* Appends the cells of the message of a FIELD_ROWS. A scope's or a resource's `schemaUrl` comes last. */
void layout_put(otlp_layout *l, const otlp_schema *schema, const otlp_message *m);

void layout_free(otlp_layout *l);
