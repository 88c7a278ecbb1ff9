/* document.h: checks that an SQL value is JSON, by the shredder's grammar. */
#pragma once
#include "shred/json.h"

/* Zeroed, it is ready to use. */
typedef struct {
    buf padded;
    shred_builder builder; /* stays empty: the reader only notes there that memory ran out */
    json_reader reader;    /* after a failed check, its `fault` and `fault_at` say why */
    str text;              /* in `padded`, without a byte order mark, or white space around it */
    size_t count;          /* of documents in it */
} document_check;

/* Whether the value is whole documents, or none, with nothing that a load would have to mend. */
bool document_is_valid(document_check *check, str value);
void document_check_free(document_check *check);
