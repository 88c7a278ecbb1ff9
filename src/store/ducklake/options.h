/* options.h: where a DuckLake is, and what a load may ask of one. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

#include "base/str.h"

/* Each may be NULL. The last two are spelt as DuckDB spells them. */
typedef struct {
    const char *key_id, *secret, *session_token, *region;
    const char *endpoint;  /* HOST[:PORT], or an http or https URL, which implies the path style */
    const char *url_style; /* path or vhost */
    const char *use_ssl;   /* true or false */
} ducklake_s3;

/* Zeroed, it stands for no lake. */
typedef struct {
    const char *url;       /* may hold a password, so it is never shown */
    const char *data_path; /* needed only to make a lake */
    ducklake_s3 s3;
    unsigned max_retry_count; /* of a commit that lost the race for a snapshot's number; 0 for the default */
    bool must_exist;
} ducklake_options;

typedef struct {
    const char *const *variants; /* columns that are to have a VARIANT companion */
    size_t variant_count;
    str partition_sql; /* trusted: the keys of SET PARTITIONED BY, for a new table only */
} ducklake_request;

/* Fills in what AWS's usual variables say. */
void ducklake_read_environment(ducklake_s3 *s3);
