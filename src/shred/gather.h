/* gather.h: builds the JSON columns that several key paths share: maps, and _extra. Whether an object is a
 * map is known only when the load ends, so its members are shredded like any others and put back here. */
#pragma once
#include "shred/view.h"

/* Sets view->gathered. A map's field can have a value and members in one row, and the value then goes to
 * _extra; those are added to *displaced, if given. False if out of memory. */
bool gather_json(shred_view *view, arena *a, uint64_t *displaced);
