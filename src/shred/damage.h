/* damage.h: how far a record that does not parse reaches.
 *
 * A cut line of NDJSON must cost that line alone, yet the pieces of a broken multi-line document must not
 * pass for records. The grammar cannot tell these apart, so brackets, indentation and commas do. */
#pragma once
#include <stdint.h>

#include "base/str.h"

typedef struct {
    str text;       /* from the record's first byte */
    bool is_all;    /* nothing follows the text */
    char line_end;  /* '\n', or '\r' in a file that has only those */
    int32_t indent; /* of the record, or -1 if it does not start its line */
    int open;       /* brackets already open within the record */
    bool in_array;  /* a comma or a bracket of the array ends it */
    bool commas;    /* records here are followed by commas */
} damage_site;

typedef struct {
    const char *end; /* NULL if more text is needed to tell */
    bool is_multi_line;
    bool ends_document; /* what follows is a new document, and not the array's next element */
} damage_extent;

damage_extent damage_measure(const damage_site *site);
