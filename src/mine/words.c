#include "mine/words.h"

enum { MAX_WORD = 16 };
enum { PLACE_KNOWN = 1, IS_VALUE_PLACE = 2, WORD_KNOWN = 4, IS_STATEMENT = 8 };

/* Each list has a space before and after each word. Words that an ending gives away are left out. */
static const char common_words[] =
    " a about after again all already an and any are as at be been before between both but by can cannot "
    "could did do"
    " does down each for from had has have if in into is it its may more must never new next no none not now "
    "of off old"
    " on only or other out over per should since so some still than that the then this to too under until up "
    "via was"
    " were when while will with without yes"
    " abort accept ack acquire add allocate allow append apply attach begin bind block boot build call "
    "cancel change"
    " check clean cleanup clear close commit compact connect copy create decode decrypt delete deny destroy "
    "detach"
    " disable disconnect dispatch done download drop enable encode encrypt end enter evict execute exit "
    "expire export"
    " fail fetch find finish flush found free get got grant halt handle hide hit import init insert install "
    "join kill"
    " launch leave load lock login logout lost merge miss mount move notify open parse pause ping poll post "
    "pull push"
    " put query read reboot receive recv refresh register reject release reload remove rename renew replace "
    "reply"
    " request reset response restart restore resume retry rollback run save scan send sent set setup show "
    "shutdown skip"
    " sleep spawn split start startup stop store submit subscribe suspend sync unlock unmount unregister "
    "update upgrade"
    " upload verify wait wake write wrote"
    " active bad busy clean complete critical dead debug dirty empty error false fast fatal full good "
    "healthy high idle"
    " inactive info invalid large local low max min normal null offline ok online ready remote slow small "
    "stale success"
    " timeout true unhealthy unknown valid warn"
    " address buffer bytes cache channel client config cpu data database device directory disk event file "
    "group header"
    " host id index input interface item job key length link list log memory message mode name network node "
    "number"
    " output packet page path port process queue record reason result server service size socket source "
    "state status"
    " stream system table target task thread time token type user value version worker ";
static const char value_cues[] =
    " account bucket customer domain host hostname id key name named namespace node pod"
    " region tenant topic user username ";
static const char *const endings[] = {"ed",  "ing", "ion", "ment", "ly", "ble",
                                      "ful", "ure", "ity", "ize",  "ate"};

static bool is_listed(const char *list, str word) {
    if (!word.len || word.len > MAX_WORD) return false;
    char spaced[MAX_WORD + 3] = " ";
    for (size_t i = 0; i < word.len; i++) spaced[i + 1] = ascii_lower(word.ptr[i]);
    spaced[word.len + 1] = ' ';
    return strstr(list, spaced) != NULL;
}

bool words_is_calendar(str word) {
    static const char names[][4] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct",
                                    "Nov", "Dec", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"};
    for (size_t i = 0; word.len == 3 && i < COUNT_OF(names); i++)
        if (memcmp(word.ptr, names[i], 3) == 0) return true;
    return false;
}

bool words_is_size_unit(str word) {
    if (!word.len || word.len > 3 || word.ptr[word.len - 1] != 'B') return false;
    return word.len == 1 || (strchr("kKMGTP", word.ptr[0]) && (word.len == 2 || word.ptr[1] == 'i'));
}

static bool has_ending(str word, str ending) {
    return word.len >= ending.len + 3 && str_equal(str_skip(word, word.len - ending.len), ending);
}

static bool is_name(str field) { return strchr("=:([{", field.ptr[field.len - 1]) != NULL; }

bool words_is_statement(str field) {
    str word = cut_core(field);
    if (is_name(field) || memchr(field.ptr + 1, '(', field.len - 1)) return true;
    bool has_letter = false;
    for (size_t i = 0; i < word.len; i++) {
        char c = word.ptr[i];
        if ((i && c >= 'A' && c <= 'Z') || c == '_' || (uint8_t)c >= 0xe3)
            return true; /* the last for ideographs */
        has_letter |= (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') || (uint8_t)c >= 0x80;
    }
    if (!has_letter || is_listed(common_words, word)) return true;
    if (word.ptr[word.len - 1] == 's' && is_listed(common_words, (str){word.ptr, word.len - 1})) return true;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (has_ending(word, str_of(endings[i]))) return true;
    return false;
}

static bool is_value_place(str previous, str field) {
    str word = cut_core(field);
    size_t lead = (size_t)(word.ptr - field.ptr);
    if (is_name(field) && !(previous.len && previous.ptr[previous.len - 1] == '=')) return false;
    if (lead && lead + word.len < field.len && strchr("\"')]}>", word.ptr[word.len])) return true;
    if (!previous.len) return false;
    char last = previous.ptr[previous.len - 1];
    bool is_glued = previous.ptr + previous.len == field.ptr;
    if (last == '=') return !is_name(field) || is_glued;
    if (is_glued) return last == '(' || last == '[' || (last == ':' && previous.ptr[0] == '"');
    str cue = cut_core(previous);
    /* "user logged in" names no user. */
    return is_listed(value_cues, cue) && !has_ending(word, STR("ed")) && !has_ending(word, STR("ing"));
}

bool words_is_value_place(cut_field *fields, size_t i) {
    cut_field *field = &fields[i];
    if (!(field->judged & PLACE_KNOWN))
        field->judged |=
            PLACE_KNOWN | is_value_place(i ? field[-1].text : (str){0}, field->text) * IS_VALUE_PLACE;
    return field->judged & IS_VALUE_PLACE;
}

bool words_field_is_statement(cut_field *field) {
    if (!(field->judged & WORD_KNOWN))
        field->judged |= WORD_KNOWN | words_is_statement(field->text) * IS_STATEMENT;
    return field->judged & IS_STATEMENT;
}
