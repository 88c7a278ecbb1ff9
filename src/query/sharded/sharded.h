/* sharded.h: statements that name a mapped table, in a session that speaks MySQL or PostgreSQL. */
#pragma once
#include "query/dialect/dialect.h"
#include "shard/client.h"

/* NULL unless the session has backends. */
shard_client *sharded_client(const query_session *session);

/* The type that a client sees, for a field of a backend that speaks `dialect`. */
dialect_type sharded_type_of(const shard_field *field, smew_sql_dialect dialect);
