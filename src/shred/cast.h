/* cast.h: one value into one column type, exactly or not at all. */
#pragma once
#include "base/arena.h"
#include "base/column.h"
#include "shred/value.h"

/* From best to worst. After anything but CAST_EXACT the value also belongs in _extra. */
typedef enum { CAST_EXACT, CAST_ROUNDED, CAST_MISFIT } cast_fit;

typedef struct {
    column_type type;
    bool converts; /* as a pinned column does: text to numbers, times and booleans, epoch numbers to times */
    arena *memory; /* for text that had to be made; its failure flag reports running out */
    buf scratch;
} caster;

/* Makes a column from values given in row order. */
typedef struct {
    column result, *elements;
    uint32_t *present, *element_present, *offsets;
    void *values;
} column_maker;

/* The most list elements that a value can add. */
size_t cast_element_bound(const shred_value *value);

/* False if out of memory. */
bool maker_begin(column_maker *m, caster *c, uint32_t rows, size_t most_values, size_t most_elements);

/* Adds a value that is not null. After CAST_MISFIT the row is left NULL. With no maker it only judges. */
cast_fit cast_value(caster *c, const shred_value *value, const shred_value *elements, column_maker *m,
                    uint32_t row);

/* The value as the text of a JSON number, followed by a NUL, in the caster's scratch. Its ptr is NULL if
 * the value is no number. */
str cast_number_text(caster *c, const shred_value *value);
