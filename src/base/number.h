/* number.h: numbers as text. Each writer needs NUMBER_TEXT_MAX bytes, returns the length, and adds no NUL. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef __int128 int128;
typedef unsigned __int128 uint128;

enum { NUMBER_TEXT_MAX = 48 };

size_t number_write_integer(char *out, int128 value);

/* The fewest digits that read back as the same double: 10, 1.5, 1e+16, 1e-05, NaN, -Infinity.
 * Apart from ".0" and the names, this is also how DuckDB casts a DOUBLE to text. */
size_t number_write_double(char *out, double value);
size_t number_write_float(char *out, float value); /* likewise: 0.1, not 0.10000000149011612 */
