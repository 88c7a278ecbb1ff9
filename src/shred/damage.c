#include "shred/damage.h"

#include <string.h>

typedef struct {
    const damage_site *site;
    const char *limit;
    bool ran_out; /* something depended on text past the limit */
} surveyor;

typedef struct {
    const char *start, *end; /* start is the first byte that is not blank */
    int32_t indent;
    int depth;     /* open brackets at its end */
    char last;     /* its last byte outside strings and blanks; a quote if that was a string */
    bool has_key;  /* it starts with a string and a colon */
    bool is_final; /* it ended at something that ends the record for certain */
} line;

static bool is_one_of(char c, const char *set) { return c && strchr(set, c); }
static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

static bool at_limit(surveyor *s, const char *p) {
    if (p < s->limit) return false;
    s->ran_out |= !s->site->is_all;
    return true;
}

/* Reads to the end of the line. A string never goes past it, so a lost quote upsets one line only. */
static void read_line(surveyor *s, line *l, bool stop_at_separator) {
    bool in_string = false, only_string = *l->start == '"';
    const char *p = l->start;
    for (; !at_limit(s, p) && *p != s->site->line_end; p++) {
        /* A crash leaves a cut record, a run of NULs, and then the next record. */
        l->is_final = !*p && p > l->start && !at_limit(s, p + 1) && (!p[1] || p[1] == '{');
        if (in_string) {
            if (*p == '\\' && !at_limit(s, p + 1) && (p[1] == '"' || p[1] == '\\'))
                p++;
            else if (*p == '"')
                in_string = false;
        } else if (!is_blank(*p)) {
            l->is_final |=
                stop_at_separator && l->depth <= 0 && p > s->site->text.ptr && (*p == ',' || *p == ']');
            if (p > l->start && only_string) l->has_key = *p == ':';
            only_string &= p == l->start;
            in_string = *p == '"';
            l->depth += (*p == '{' || *p == '[') - (*p == '}' || *p == ']');
            l->last = *p;
        }
        if (l->is_final) break;
    }
    l->end = p;
}

/* Finds the start of the next line that is not blank. */
static bool find_line(surveyor *s, const char *p, line *l) {
    *l = (line){0};
    for (; !at_limit(s, p) && (*p == s->site->line_end || is_blank(*p)); p++)
        l->indent = *p == s->site->line_end ? 0 : l->indent + (*p != '\r');
    l->start = p;
    return p < s->limit;
}

static bool starts_with_key(surveyor *s, line l) {
    if (*l.start == '"') read_line(s, &l, false);
    return l.has_key;
}

/* Whether a line that starts with a value, and is not indented, is a piece of something larger. */
static bool is_fragment(surveyor *s, line l, bool after_opener, bool in_multi_line) {
    line next;
    read_line(s, &l, false);
    if (l.depth > 0)
        return after_opener && (in_multi_line || (find_line(s, l.end, &next) &&
                                                  (next.indent > l.indent || starts_with_key(s, next))));
    return l.depth < 0 || l.last == ',' || (find_line(s, l.end, &next) && is_one_of(*next.start, "]},"));
}

/* Whether indentation alone shows that the record goes on after this line. A lost bracket or quote upsets
 * the count of brackets, but not this. */
static bool is_indented_within(surveyor *s, line l) {
    int32_t base = s->site->indent;
    line next;
    if (base < 0 || l.indent <= base) return false;
    read_line(s, &l, false);
    return !l.is_final && find_line(s, l.end, &next) &&
           (next.indent > base || (next.indent == base && is_one_of(*next.start, "]}")));
}

damage_extent damage_measure(const damage_site *site) {
    surveyor s = {site, site->text.ptr + site->text.len, false};
    damage_extent extent = {0};
    int32_t base = site->indent > 0 ? site->indent : 0;
    bool is_indented = false;
    line current = {.start = site->text.ptr, .depth = site->open}, next;
    for (;; extent.is_multi_line = true) {
        bool is_within = is_indented_within(&s, current);
        read_line(&s, &current, site->in_array && !is_within);
        bool is_open = is_within || current.depth > 0 || (current.last == ',' && !site->commas);
        if (current.is_final || !is_open || !find_line(&s, current.end, &next)) break;

        bool after_opener = is_one_of(current.last, "{[,:"), goes_on = false;
        if (site->in_array && next.indent < base)
            goes_on = false;
        else if (is_one_of(*next.start, "]},") || starts_with_key(&s, next))
            goes_on = true;
        else if (next.indent > base)
            goes_on = after_opener || extent.is_multi_line;
        else if (site->commas)
            goes_on = !is_indented && after_opener && extent.is_multi_line;
        else if ((!is_indented || next.indent > 0) && (after_opener || extent.is_multi_line))
            goes_on = is_fragment(&s, next, after_opener && current.last != '{', extent.is_multi_line);
        if (!goes_on) {
            extent.ends_document = is_one_of(*next.start, "{[") && next.indent == 0 && site->indent != 0;
            break;
        }
        is_indented |= next.indent > base;
        next.depth = current.depth;
        current = next;
    }
    while (current.end > site->text.ptr + 1 && is_blank(current.end[-1])) current.end--;
    extent.end = s.ran_out ? NULL : current.end;
    return extent;
}
