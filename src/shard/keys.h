/* keys.h: the part of keys.c that only this folder needs. */
#pragma once
#include "base/number.h"
#include "shard/cluster.h"

str keys_trim(str text);

/* A sign and digits, and perhaps a point and zeros. Space around them is allowed. */
bool keys_read_integer(str text, int128 *out);

/* Learns how the table's key compares. The link is to a backend of the table's dialect. */
SMEW_CHECKED smew_status keys_prepare(shard_cluster *cluster, shard_link *link, shard_table *table, arena *a,
                                      smew_error *err);
