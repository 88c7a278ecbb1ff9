/* view.h: a batch seen through a plan, as typed columns. Many threads may share one finished plan. */
#pragma once
#include "shred/plan.h"

/* Where one of the batch's key paths leads. */
typedef struct {
    shred_field *field;  /* NULL if the plan does not know it */
    shred_column *map;   /* set if it lies inside a map */
    uint32_t map_depth;  /* 1 for the map's own keys */
    uint32_t key_offset; /* where its key leaves the map's name, for a dotted key that spans it */
} view_node;

typedef enum {
    LANE_COLUMN,  /* goes to its column, or is null */
    LANE_CHECKED, /* and perhaps to _extra too */
    LANE_MAP,     /* is inside a map, or is a value of the map's own field */
    LANE_EXTRA
} view_route;

typedef struct {
    view_route route;
    shred_column *column;
    uint32_t next; /* of the same column, from 1 */
} view_lane;

typedef struct {
    const shred_plan *plan;
    const batch_header *batch;
    view_node *nodes;
    view_lane *lanes;
    uint32_t *first_lanes; /* for each written column, from 1 */
    column *gathered;      /* the maps and _extra, if the batch has values for any */
} shred_view;

/* The view lives as long as the batch and the arena. */
SMEW_CHECKED smew_status view_open(shred_view *view, const shred_plan *plan, const batch_header *batch,
                                   arena *a, smew_error *err);

/* A column, all NULL unless it is written. It also borrows from this arena, which may be a shorter-lived one.
 */
SMEW_CHECKED smew_status view_column(const shred_view *view, const shred_column *c, arena *a, column *out,
                                     smew_error *err);

/* Adds the batch's values for _extra to the plan's counts. Needed only if the plan `may_need_extra`. */
SMEW_CHECKED smew_status view_count_extra(shred_plan *plan, const batch_header *batch, arena *a,
                                          smew_error *err);
