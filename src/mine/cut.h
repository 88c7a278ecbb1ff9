/* cut.h: cuts a line into fields, and masks those that look like values.
 *
 *   line     sshd[81]: login  user=bob (from 10.0.0.7).
 *   fields   sshd[  81]:  login  user=  bob  (from  10.0.0.7).
 *   tags     -      NUM   -      -      -    -      IP
 *
 * A field is a word, or a part of one that follows a name. Where the cuts fall does not depend on whether a
 * value is masked, so the lines of one statement have the same number of fields. */
#pragma once
#include "mine/mine.h"

enum { CUT_PLAIN = MINE_TAG_COUNT }; /* the tag of a field that is not masked */
enum { CUT_MAX_PLAIN_BYTES = 128 };  /* a longer field is masked, which bounds a template's size */

typedef struct {
    str text;
    uint8_t tag;
    uint8_t lead, trail; /* bytes of punctuation around a masked value */
    uint8_t judged;      /* what words.h has found out about it so far */
} cut_field;

/* Fills `fields`, which has room for `max_fields`. */
mine_failure cut_line(str line, cut_field *fields, size_t max_fields, size_t *count);

/* The text without the brackets, quotes and punctuation around it. */
str cut_core(str text);
