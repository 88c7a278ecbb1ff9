/* words.h: what the miner knows of the language of logs. It is the same for every log. */
#pragma once
#include "mine/cut.h"

bool words_is_calendar(str word);  /* Jan, Mon */
bool words_is_size_unit(str word); /* B, kB, MiB */

/* Whether a programmer is more likely to have written this field than to have passed it as a value: a verb, a
 * state, an identifier, a name before its value, or bare punctuation. */
bool words_is_statement(str field);

/* Whether the field is where a value goes, going by its quotes or brackets and by the field before it. */
bool words_is_value_place(cut_field *fields, size_t i);

/* words_is_statement. Both remember their answer in the field, since a line meets many templates. */
bool words_field_is_statement(cut_field *field);
