/* record.h: one record's bytes to cells, pushed on the reader's builder. See json.h for the convention. */
#pragma once
#include "shred/json.h"

/* Every value in _extra repeats its dotted name, so objects under a longer name than this stay JSON. */
enum { RECORD_LONGEST_FLATTENED_NAME = 4096 };

/* Reads a whole record. One that is not an object becomes a cell of the builder's bare node. */
const char *record_read(json_reader *r, const char *p, unsigned nesting);

/* Reads a key of `object`, up to its value. `guesses` are the object's `first`, or the last key's `next`. */
const char *record_read_key(json_reader *r, const char *p, shred_node *object, shred_node **guesses,
                            shred_node **out);

/* Reads the value of one key. */
const char *record_read_value(json_reader *r, const char *p, shred_node *node, unsigned nesting);
