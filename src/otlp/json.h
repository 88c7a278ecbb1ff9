/* json.h: OTLP/JSON, as a format for the shredder. The shredder finds the documents, streams large ones and
 * bounds the damage of bad ones. Its explode path must lead to the resources, which are read here. */
#pragma once
#include "otlp/signal.h"
#include "shred/format.h"

const shred_format *otlp_json_format(otlp_signal signal);
