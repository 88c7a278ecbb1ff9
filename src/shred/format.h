/* format.h: JSON of a known shape, such as OTLP. The format reads each element at the end of the explode
 * path in its own way, into any number of rows. The other keys along the path are passed over. */
#pragma once
#include "shred/json.h"
#include "shred/shredder.h"

typedef struct shred_format {
    unsigned variant;       /* for the format's own use */
    const char *lacks_path; /* the fault of an object that has keys, but not the path's */
    bool (*is_key)(str found, str in_path);
    /* For another key that leads to records, the reason to keep its value as a reject. Else NULL. */
    const char *(*misplaces)(str key);

    /* A reader for one thread, or NULL if out of memory. */
    void *(*open)(const shred_options *options, json_reader *json);
    /* Holds an element's rows, and notes its own repairs in input order. See json.h for the convention. */
    const char *(*read)(void *reader, const char *p, buf *rejects);
    /* Adds the held rows to the builder, or drops them. Gives their number. */
    uint32_t (*settle)(void *reader, bool keep);
    void (*close)(void *reader);
    void *context; /* for the format's own use */
} shred_format;
