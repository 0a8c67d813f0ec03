/* Where calls enter generated code, and when the hits there are not the calls of its function. */
#pragma once

#include "profile/code/lookup.h"

/* The instruction that the calls of a live symbol run. */
uint64_t entry_point_of(struct process_code *code, const struct code_symbol *symbol);

#define IS_BYTECODE "it is bytecode; node needs --interpreted-frames-native-stack"

/* V8 lists bytecode as if it were code. `mappings` starts as NULL, and is read if it is needed. */
bool is_bytecode(const struct process_code *code, const struct code_symbol *symbol,
                 GArray **mappings);

/* Each gives a reason, or NULL. */

/* Hits at the start of this code are no calls at all. */
const char *why_not_called(const char *symbol);

/* Nor are they if other live code has the same name. */
const char *why_namesakes_differ(const struct process_code *code, const char *symbol);

/* The entry point of this live code may also run without a call. */
const char *why_hits_are_added(struct process_code *code, const struct code_symbol *symbol);

/* Some calls may get past the entry point. `inlined` is a set of names, from note_inlined. */
const char *why_calls_are_missed(const struct process_code *code, GHashTable *inlined,
                                 const char *symbol);

/* Adds the functions that are inlined into the symbol to a set, which owns its strings. */
void note_inlined(GHashTable *inlined, const struct code_symbol *symbol);
