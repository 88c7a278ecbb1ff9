#include "mine/cut.h"

#include "mine/words.h"
#include "shred/scan.h"

/* What a byte is. A field's classes are gathered in one word, which mostly settles its tag. */
enum {
    DIGIT = 1 << 0,
    HEX_LETTER = 1 << 1,
    LETTER = 1 << 2, /* any other */
    UPPER = 1 << 3,
    DOT = 1 << 4,
    COLON = 1 << 5,
    DASH = 1 << 6,
    SLASH = 1 << 7,
    AT = 1 << 8,
    OTHER = 1 << 9,
    LEAD = 1 << 10,  /* may stand before a value */
    TRAIL = 1 << 11, /* or after one */
    SPACE = 1 << 12,
    MAY_CUT = 1 << 13,
    NOT_ASCII = 1 << 14, /* or NUL */
    STOP = SPACE | MAY_CUT | NOT_ASCII
};
enum { MAX_AFFIX = 8 };

/* clang-format off */
static const uint16_t classes[256] = {
    [0] = NOT_ASCII, [1 ... 8] = OTHER, ['\t' ... '\r'] = SPACE, [14 ... 31] = OTHER, [' '] = SPACE,
    ['!'] = TRAIL, ['"'] = LEAD | TRAIL, ['#' ... '&'] = OTHER, ['\''] = LEAD | TRAIL,
    ['('] = LEAD | MAY_CUT, [')'] = TRAIL, ['*'] = OTHER, ['+'] = DASH, [','] = TRAIL | MAY_CUT, ['-'] = DASH,
    ['.'] = DOT | TRAIL, ['/'] = SLASH, ['0' ... '9'] = DIGIT, [':'] = COLON | TRAIL | MAY_CUT,
    [';'] = TRAIL | MAY_CUT, ['<'] = LEAD, ['='] = OTHER | MAY_CUT, ['>'] = TRAIL, ['?'] = TRAIL, ['@'] = AT,
    ['A' ... 'F'] = HEX_LETTER | UPPER, ['G' ... 'Z'] = LETTER | UPPER,
    ['['] = LEAD | MAY_CUT, ['\\'] = SLASH, [']'] = TRAIL, ['^' ... '`'] = OTHER,
    ['a' ... 'f'] = HEX_LETTER, ['g' ... 'z'] = LETTER,
    ['{'] = LEAD | MAY_CUT, ['|'] = TRAIL | MAY_CUT, ['}'] = TRAIL, ['~' ... 127] = OTHER, [128 ... 255] = NOT_ASCII};
/* clang-format on */

static unsigned class_of(char c) { return classes[(uint8_t)c]; }

static unsigned classes_in(str text) {
    unsigned seen = 0;
    for (size_t i = 0; i < text.len; i++) seen |= class_of(text.ptr[i]);
    return seen;
}

str cut_core(str text) {
    size_t lead = 0, trail = 0;
    while (lead < text.len && lead < MAX_AFFIX && class_of(text.ptr[lead]) & LEAD) lead++;
    while (lead + trail < text.len && trail < MAX_AFFIX && class_of(text.ptr[text.len - 1 - trail]) & TRAIL)
        trail++;
    return (str){text.ptr + lead, text.len - lead - trail};
}

static size_t count_of(str text, unsigned class) {
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++) count += (class_of(text.ptr[i]) & class) != 0;
    return count;
}

static bool is_uuid(str text) {
    const char *p = text.ptr;
    return text.len == 36 && p[8] == '-' && p[13] == '-' && p[18] == '-' && p[23] == '-' &&
           count_of(text, DASH) == 4;
}

/* Four numbers from 0 to 255, and perhaps a port. */
static bool is_address(str text) {
    const char *p = text.ptr, *end = p + text.len;
    for (int part = 0; part < 4; part++) {
        if (part && (p == end || *p++ != '.')) return false;
        const char *start = p;
        unsigned value = 0;
        while (p < end && p < start + 3 && ascii_is_digit(*p)) value = 10 * value + (unsigned)(*p++ - '0');
        if (p == start || value > 255 || (*start == '0' && p > start + 1)) return false;
    }
    return p == end || *p == ':';
}

static bool starts_with_date(str text) {
    const char *p = text.ptr;
    return text.len >= 10 && (p[4] == '-' || p[4] == '/') && p[7] == p[4] && ascii_is_digit(p[0]) &&
           ascii_is_digit(p[5]) && ascii_is_digit(p[9]);
}

/* Of a value with a digit in it. */
static mine_tag tag_of_value(str core, unsigned seen) {
    seen &= ~(unsigned)(UPPER | LEAD | TRAIL | MAY_CUT);
    if (seen == DIGIT) return MINE_NUM;
    if (starts_with_date(core)) return MINE_TS;
    if (seen & SLASH) return MINE_PATH;
    if (!(seen & ~(unsigned)(DIGIT | DOT | COLON | DASH))) {
        if (core.len >= 7 && (seen & DOT) && is_address(core)) return MINE_IP;
        if (seen & COLON) return core.len >= 4 && memchr(core.ptr, ':', 3) ? MINE_TS : MINE_STR;
        if (count_of(str_skip(core, 1), DASH) == 0 && count_of(core, DOT) <= 1) return MINE_NUM;
    }
    if (!(seen & ~(unsigned)(DIGIT | HEX_LETTER | DASH)) && is_uuid(core)) return MINE_UUID;
    return seen == (DIGIT | HEX_LETTER) || str_starts_with(core, STR("0x")) ? MINE_HEX : MINE_STR;
}

/* Hosts are in lower case, or end like one. The names of classes and constants do neither. */
static bool is_host(str core, unsigned seen) {
    if (count_of(core, DOT) < 2 || memmem(core.ptr, core.len, "..", 2)) return false;
    str last = str_between((const char *)memrchr(core.ptr, '.', core.len) + 1, core.ptr + core.len);
    return !(seen & UPPER) || (last.len <= 3 && !(classes_in(last) & UPPER));
}

/* Of a field with no digit. */
static unsigned tag_of_word(str core, unsigned seen) {
    if (core.len < 2) return CUT_PLAIN;
    if ((seen & SLASH) && (class_of(core.ptr[0]) & (SLASH | DOT | OTHER) || count_of(core, SLASH) > 1))
        return MINE_PATH;
    if ((seen & DOT) && ((seen & AT) || is_host(core, seen))) return MINE_STR;
    if (!(seen & ~(unsigned)(HEX_LETTER | UPPER | DASH)) && is_uuid(core)) return MINE_UUID;
    if (core.len >= 8 && (seen & ~(unsigned)UPPER) == HEX_LETTER) return MINE_HEX;
    return core.len == 3 && (seen & UPPER) && words_is_calendar(core) ? MINE_TS : CUT_PLAIN;
}

/* Sets the tag and affixes of a field that is so far plain. It is filled in place, since to copy a struct
 * whose bytes were just stored stalls the processor. */
static inline void classify(cut_field *field, str text, unsigned seen) {
    bool is_long = text.len > CUT_MAX_PLAIN_BYTES;
    if (!(seen & (DIGIT | SLASH | DOT | LEAD)) && (seen & LETTER) && !is_long &&
        !((seen & UPPER) && text.len <= 4))
        return;
    /* Template text could not tell <*> from a wildcard. */
    if (seen == DIGIT || str_equal(text, STR("<*>"))) {
        field->tag = seen == DIGIT ? MINE_NUM : MINE_STR;
        return;
    }
    str core = seen & (LEAD | TRAIL) ? cut_core(text) : text;
    if (core.len < text.len) seen = classes_in(core);
    unsigned tag = seen & DIGIT ? tag_of_value(core, seen) : tag_of_word(core, seen);
    if (tag == CUT_PLAIN && is_long) tag = MINE_STR;
    if (tag == CUT_PLAIN) return;
    field->tag = (uint8_t)tag;
    field->lead = (uint8_t)(core.ptr - text.ptr);
    field->trail = (uint8_t)(text.len - field->lead - core.len);
}

/* Tells count:7 and user:bob from a pair that is all one value, such as nginx:latest or localhost:80. */
static bool names_value(str name, str rest) {
    size_t number = 0;
    while (number < rest.len && class_of(rest.ptr[number]) & (DIGIT | DOT | DASH)) number++;
    bool is_number = number && (number == rest.len || class_of(rest.ptr[number]) & (SPACE | TRAIL));
    return is_number ? !str_equal(name, STR("localhost")) : words_is_statement(name);
}

/* Whether a field ends after the punctuation at `at`, in the middle of a word. `seen` is of what comes
 * before. */
static bool ends_field(const char *start, const char *at, const char *end, unsigned seen) {
    if (at + 1 == end || (class_of(at[1]) & SPACE) || (seen & SLASH)) return false;
    unsigned next = class_of(at[1]);
    bool has_letter = seen & (LETTER | HEX_LETTER);
    switch (*at) {
    case '=': return has_letter && at[1] != '=' && at[-1] != '=';
    case ':': /* not in a URL, a time, a C++ name or an address */
        if (at > start && at[-1] == '"') return true;
        if (!has_letter || (seen & (DIGIT | DOT | COLON)) || (next & (SLASH | COLON))) return false;
        if (!(seen & LETTER) && at - start <= 4) return false;
        return names_value(str_between(start, at), str_between(at + 1, end));
    case ',':
    case ';': return next & (LETTER | HEX_LETTER | LEAD);
    case '|': return at[1] != '|';
    default: return has_letter && (!(next & TRAIL) || (next & LEAD)); /* an opening bracket */
    }
}

typedef enum { WIDE_INVALID, WIDE_SPACE, WIDE_LETTER, WIDE_UNSPACED } wide_kind;

static wide_kind wide_character(const char *p, const char *end, size_t *size) {
    int length = *p ? scan_utf8_character(str_between(p, end)) : 0;
    if (length <= 0) return WIDE_INVALID;
    *size = (size_t)length;
    uint32_t code = (uint8_t)*p & (0x7fU >> length);
    for (int i = 1; i < length; i++) code = code << 6 | (p[i] & 0x3f);
    if (code == 0x85 || code == 0xa0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200a) ||
        code == 0x2028 || code == 0x2029 || code == 0x202f || code == 0x205f || code == 0x3000)
        return WIDE_SPACE;
    /* Chinese and Japanese put no space around a value, so a run of their characters is a field by itself. */
    return (code > 0x3000 && code <= 0x9fff) || (code >= 0xff00 && code <= 0xffef) ? WIDE_UNSPACED
                                                                                   : WIDE_LETTER;
}

/* Moves past a run of one kind of character outside ASCII. */
static const char *skip_wide(const char *p, const char *end, wide_kind kind) {
    size_t size = 0;
    while (p < end && (class_of(*p) & NOT_ASCII) && wide_character(p, end, &size) == kind) p += size;
    return p;
}

/* "6.0 KB" is one value, whatever its unit, and so is "9:15 PM". */
static bool joins_previous(const cut_field *previous, str text) {
    if (previous->trail || text.len > 3 + MAX_AFFIX || !(class_of(text.ptr[0]) & UPPER || text.ptr[0] == 'k'))
        return false;
    if (text.ptr != previous->text.ptr + previous->text.len + 1) return false;
    str core = cut_core(text);
    if (previous->tag == MINE_TS) return str_equal(core, STR("AM")) || str_equal(core, STR("PM"));
    return previous->tag == MINE_NUM && words_is_size_unit(core);
}

/* Most fields are a word in lower case or a whole number, with a space after it. One look at 16 bytes settles
 * those. Gives its length, or 0 for any other field. A k may start a unit. */
static inline size_t simple_field_length(const char *p) {
    scan_block bytes;
    memcpy(&bytes, p, sizeof bytes);
    unsigned letters = scan_first_set((bytes < 'a') | (bytes > 'z')),
             digits = scan_first_set((bytes < '0') | (bytes > '9'));
    unsigned len = letters + digits, first_not_hex = scan_first_set(bytes > 'f');
    bool is_simple = (len == scan_first_set(bytes == ' ')) & (len < sizeof bytes) & (*p != 'k') &
                     ((digits > 0) | (first_not_hex < len));
    return is_simple ? len : 0;
}

mine_failure cut_line(str line, cut_field *fields, size_t max_fields, size_t *count) {
    const char *p = line.ptr, *end = p + line.len;
    size_t n = 0;
    while (p < end) {
        size_t simple = (size_t)(end - p) >= sizeof(scan_block) ? simple_field_length(p) : 0;
        if (simple && n < max_fields) {
            fields[n++] = (cut_field){.text = {p, simple}, .tag = ascii_is_digit(*p) ? MINE_NUM : CUT_PLAIN};
            p += simple + 1;
            continue;
        }
        if (class_of(*p) & SPACE) {
            p++;
            continue;
        }
        const char *start = p;
        unsigned seen = 0, class = 0;
        bool is_name = false;
        for (;;) {
            while (p < end && !((class = class_of(*p)) & STOP)) seen |= class, p++;
            if (p == end || (class & SPACE)) break;
            if (class & MAY_CUT) {
                bool ends = ends_field(start, p, end, seen);
                is_name = ends && (*p == '=' || (class & (COLON | LEAD))) && !(class_of(*start) & DIGIT);
                seen |= class;
                p++;
                if (ends) break;
                continue;
            }
            size_t size = 0;
            wide_kind kind = wide_character(p, end, &size);
            if (kind == WIDE_INVALID) return MINE_NOT_TEXT;
            if (kind != WIDE_LETTER && p > start) break;
            p = skip_wide(p, end, kind);
            if (kind == WIDE_SPACE) start = p;
            seen |= LETTER;
            if (kind != WIDE_LETTER) break;
        }
        str text = str_between(start, p);
        p += p < end && *p == ' ';
        if (!text.len) continue;
        if (n && fields[n - 1].tag != CUT_PLAIN && joins_previous(&fields[n - 1], text)) {
            fields[n - 1].text = str_between(fields[n - 1].text.ptr, text.ptr + text.len);
            fields[n - 1].trail = (uint8_t)(text.len - cut_core(text).len);
            continue;
        }
        if (n == max_fields) return MINE_TOO_MANY_TOKENS;
        /* A name such as p99= is no value, though one such as job_48213= is. */
        bool is_plain_name =
            is_name && text.len <= CUT_MAX_PLAIN_BYTES && (!(seen & DIGIT) || count_of(text, DIGIT) <= 2);
        fields[n] = (cut_field){.text = text, .tag = CUT_PLAIN};
        if (!is_plain_name) classify(&fields[n], text, seen);
        n++;
    }
    *count = n;
    return n ? MINE_NO_FAILURE : MINE_NO_TOKENS;
}
