/* explode.h: documents that give several rows: top-level arrays, and objects on the explode path. Their
 * rows are held until the document has ended well, because outer fields may follow the elements and a
 * fault may yet void them all. See json.h for the convention. */
#pragma once
#include "shred/format.h"
#include "shred/record.h"

typedef struct {
    json_reader *json;
    const shred_options *options;
    buf *rejects; /* takes repairs and comments */
    buf cells, rows, outers;
    void *format_reader;             /* holds the rows instead, if the options have a format */
    uint32_t object_rows, childless; /* among those held */
} exploder;

/* Holds the rows of an element, or of an array of them, that lies `level` keys down the path. */
const char *explode_element(exploder *e, const char *p, unsigned level, unsigned nesting);
const char *explode_array(exploder *e, const char *p, unsigned level, unsigned nesting);

typedef struct {
    bool at_path_key;     /* stopped at the value of the path's key, and not after the object */
    bool had_path_key;    /* though perhaps with null under it */
    const char *good_end; /* after a fault: the end of the last member that was pushed */
} explode_stop;

/* Pushes an outer object's members as cells. p is at its '{', or else after one of its values. */
const char *explode_members(exploder *e, const char *p, bool at_start, unsigned level, unsigned nesting,
                            explode_stop *stop);

/* If the reader mended something, notes `record` as the original. */
void explode_note_repair(exploder *e, str record);

/* Gives the number of rows that came from objects. */
uint32_t explode_add_rows(exploder *e);
void explode_drop_rows(exploder *e);
void explode_free(exploder *e);
