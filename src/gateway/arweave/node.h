/* node.h: keys and signatures that no file holds, from a node that the operator trusts. Any thread may use
 * it. */
#pragma once
#include "gateway/arweave/row.h"

typedef struct trusted_node trusted_node;

SMEW_CHECKED smew_status node_open(const char *url, unsigned timeout_ms, trusted_node **out, smew_error *err);
void node_close(trusted_node *node);

/* Fills in ROW_OWNER_KEY and ROW_SIGNATURE where they are wanted and missing, as far as it can within the
 * timeout. */
void node_fill(trusted_node *node, const arweave_query *q, arweave_row *rows, size_t count, arena *a);
