/* offer.h: notices a load that would be more useful exploded. */
#pragma once
#include "store/rows.h"

/* If the rows are a single record that is mostly one array of objects, sets *path to the keys that lead to
 * it, as --explode takes them. */
SMEW_CHECKED smew_status offer_explode(const store_rows *rows, arena *a, str *path, smew_error *err);
