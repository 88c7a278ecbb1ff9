/* render.h: the parts of a record that stay JSON. A whole double keeps its ".0", and so its type. */
#pragma once
#include "otlp/message.h"

void otlp_render_any(buf *out, const otlp_message *any);

/* A repeated field's elements, as an array. A message is an object of its fields that are not zero, with its
 * attributes spread among them. */
void otlp_render_elements(buf *out, const otlp_field *f, const otlp_message *first);
