/* pattern.h: grammar as text, for syntax that is rare or is mostly keywords. A pattern reads tokens and
 * adds nodes to a parent.
 *
 *   NOT NULL    a run of keywords and symbols. It becomes a CLAUSE, and a rule, choice or parenthesis right
 *               after it becomes its children. The first run in an empty node becomes that node's text.
 *   =?          after a run, an optional "=" that is dropped
 *   expr        a rule, from rules.c or create_rules.c
 *   a | b       a choice      { a | b }  the same, inside a sequence      { a }+  one or more, with commas
 *   [ a | b ]   optional      [ a ]*     any number of times              ,       a comma
 *   ( a )       parentheses, as a LIST   ^( a )  as ARGUMENTS             < a >   with no node of their own
 *   @m @p @d    at the start of an alternative: only in MySQL, PostgreSQL, DuckDB; @pd for two
 *
 * The first alternative whose start fits is taken, and there is no way back, so time is linear. A run fits
 * if all its words do, and also a parenthesis that must follow it. */
#pragma once
#include "sql/parser.h"

typedef struct {
    const char *name;
    unsigned dialects;
    unsigned kind;       /* of the node that holds what the pattern reads; 0 to add it to the parent */
    const char *pattern; /* or, for a rule in C: */
    sql_production read;
    bool (*starts)(sql_parser *p);
    const char *description;
} sql_rule;

#define INLINE .kind = 0, .pattern =
#define AS(node_kind) .kind = N_##node_kind, .pattern =

/* Drivers send this on every connection, so it is tried before the other forms of SET. */
#define SET_NAMES                                                                                            \
    "@m NAMES {string | charset | DEFAULT} [COLLATE {charset | DEFAULT}] | @p NAMES [string | DEFAULT]"

/* Each ends with a row that has no name. */
extern const sql_rule sql_rules[], sql_create_rules[];

void sql_match(sql_parser *p, sql_node *parent, const char *pattern);
bool sql_try(sql_parser *p, sql_node *parent, const char *pattern); /* false if its start does not fit */
bool sql_fits(sql_parser *p, const char *pattern);

/* Reads one of some runs, "A | B C", and returns its text there. If none fits, the ptr is NULL. */
str sql_phrase(sql_parser *p, const char *runs);
