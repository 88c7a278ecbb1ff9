/* index.h: finds the templates that a line is compared with. A route leads from the root to their list:
 *
 *   origin and number of fields -> first field -> second field ... -> templates, oldest first
 *
 * A zeroed index is empty. Nodes are made only for a new template, so memory stops growing when those do. */
#pragma once
#include "base/lookup.h"
#include "mine/leaf.h"

enum { INDEX_BLOCK_LEAVES = 32 };

/* A route's templates, oldest first. */
typedef struct index_block {
    struct index_block *next;
    size_t count;
    mine_leaf *leaves[INDEX_BLOCK_LEAVES];
    leaf_sketch sketches[]; /* of the leaves, in every block but the first */
} index_block;

typedef struct {
    lookup children;
    buf route; /* of the last search: each key after its length, as a uint32_t */
} mine_index;

/* Each of these sets index->route, and gives the templates there, or the one for structured bodies. */
const index_block *index_find_line(mine_index *index, const mine_settings *settings, mine_origin origin,
                                   cut_field *fields, size_t count);
mine_leaf *index_find_structured(mine_index *index, mine_origin origin, str event_name);

/* Adds the leaf at the end of its route. False if memory runs out or the route is damaged. */
bool index_add(mine_index *index, arena *a, mine_leaf *leaf);

void index_free(mine_index *index);
