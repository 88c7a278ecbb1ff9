#include "base/suggest.h"

enum { NAME_MAX_BYTES = 128 };

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/* Insertions, deletions, changes and swaps of neighbours, ignoring ASCII case. */
static size_t edit_distance(str a, str b) {
    size_t rows[3][NAME_MAX_BYTES + 1] = {{0}};
    for (size_t i = 0; i <= a.len; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b.len; j++) {
            row[j] = i + j;
            if (i == 0 || j == 0) continue;
            char x = ascii_lower(a.ptr[i - 1]), y = ascii_lower(b.ptr[j - 1]);
            row[j] = smaller(smaller(above[j], row[j - 1]) + 1, above[j - 1] + (x != y));
            if (i > 1 && j > 1 && x == ascii_lower(b.ptr[j - 2]) && y == ascii_lower(a.ptr[i - 2]))
                row[j] = smaller(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a.len % 3][b.len];
}

void suggest_consider(suggestion *s, str name) {
    if (s->typed.len > NAME_MAX_BYTES || name.len > NAME_MAX_BYTES) return;
    size_t distance = edit_distance(s->typed, name);
    size_t longer = s->typed.len > name.len ? s->typed.len : name.len;
    size_t shorter = smaller(s->typed.len, name.len);
    bool shortened = shorter >= 3 && distance == longer - shorter;
    if ((3 * distance > longer && !shortened) || (s->best.ptr && distance >= s->distance)) return;
    s->best = name;
    s->distance = distance;
}
