/* Which symbols a user means by a name, a short form or wildcards. Every command that takes a
 * symbol asks here. Both sides are compared as `list` prints them. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* From the worst to the best. */
enum match {
    MATCH_NONE,
    MATCH_PARTIAL,  /* by wildcards, or without a group, package, place or parameters */
    MATCH_FUNCTION, /* without only its tier or decoration */
    MATCH_EXACT,
};

typedef struct pattern Pattern;

/* Only * and ? are wildcards, since brackets and backslashes are common in names. */
struct pattern *pattern_new(const char *text);
void pattern_free(struct pattern *pattern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pattern, pattern_free)

enum match pattern_match(struct pattern *pattern, const char *symbol);

/* "'a', 'b' or 'c'", for g_free. */
char *list_names(const GPtrArray *names, guint limit);

/* "did you mean 'a' or 'b'?", for g_free; NULL if no name is near. */
char *suggest_names(struct pattern *pattern, const GPtrArray *symbols);

/* For a pattern that matches nothing: the nearest names, or else how to list them all. For g_free.
 * `symbols` is an array of strings: the names in process `pid`, or with 0 the daemon's stubs. */
char *advise_on_miss(struct pattern *pattern, const GPtrArray *symbols, pid_t pid);

/* The one symbol that the text matches best. Fails if there is none, or if several match equally
 * well. */
const char *choose_symbol(const char *text, const GPtrArray *symbols, pid_t pid, GError **error);
