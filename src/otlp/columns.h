/* columns.h: the columns that the protocol fixes for each signal, and the names that they reserve. */
#pragma once
#include "base/buf.h"
#include "otlp/signal.h"

/* Appends the column name for an attribute: prefix + key, with "attributes." between them if that name
 * would be a built-in's, or lie among another message's attributes. */
void otlp_put_attribute_name(buf *name, otlp_signal signal, str prefix, str key);

/* Whether the key is `group`, or starts with that and a dot. Like DuckDB's names, it ignores ASCII case. */
bool otlp_is_in_group(str key, str group);

/* Appends a batch of one row, with a value of the right type in each built-in column. A plan that surveys it
 * first has those columns, in one order and with their types, whichever of them the input fills. */
SMEW_CHECKED smew_status otlp_put_model(otlp_signal signal, buf *out, smew_error *err);
