/* smew_error.h: how smew reports a failure. A function that can fail returns a status, and if that is not
 * SMEW_OK it has filled the caller's smew_error. */
#ifndef SMEW_ERROR_H
#define SMEW_ERROR_H
#include <stdint.h>

typedef enum {
    SMEW_OK,
    SMEW_INVALID, /* the input or the request is wrong */
    SMEW_LIMIT,   /* past a stated limit, or out of memory */
    SMEW_BUSY,    /* another writer is in the way; trying again may work */
    SMEW_IO,
    SMEW_CANCELLED,
    SMEW_INTERNAL,
    SMEW_DENIED /* the caller lacks the right */
} smew_status;

typedef struct {
    smew_status code;
    int64_t pos;        /* byte offset in the user's input, or -1 */
    char message[1024]; /* the fact and its cause: could not open "a.json": Permission denied */
    char hint[256];     /* what to try, as a sentence; may be empty */
} smew_error;

#endif
