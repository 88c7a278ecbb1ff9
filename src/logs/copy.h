/* copy.h: rows from a query into new parts, for sealing, merging and expiry. */
#pragma once
#include "logs/filer.h"

/* Copies the filer's tenant's rows that pass `condition`, which is SQL, and adds their number to *rows. */
SMEW_CHECKED smew_status copy_rows(log_filer *f, const series_source *source, str condition, int64_t *rows,
                                   smew_error *err);
