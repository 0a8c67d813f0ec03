/* What a symbol's name says about its code. Each runtime's rules are in its own file. */
#pragma once

#include <stdbool.h>

#include "profile/model/location.h"

/* Stub or interpreter where a runtime's way of naming says so, as in "StubRoutines::call_stub" or
 * "Interpreter::iadd"; compiled where it marks a method, as in "JS:*main"; else `otherwise`. */
enum frame_kind frame_kind_from_name(const char *name, enum frame_kind otherwise);

/* The same for code that is known to be generated: compiled, unless the name says more. */
enum frame_kind frame_kind_of_generated(const char *name);
/* For a symbol of a program or library. */
enum frame_kind frame_kind_of_native(const char *name);
/* For a frame of folded stacks, which may be spelled as in our reports. */
enum frame_kind frame_kind_of_folded(const char *name);
/* For a name in a jitdump or a perf map. */
enum frame_kind frame_kind_of_foreign(const char *name, bool in_jvm);

/* The pointers point into the symbol:
 *
 *     java.util.HashMap.get [tier 4]        JS:*work /app/main.js:2:14
 *     ^function            ^function_end        ^function             ^function_end
 *               ^short_start                        ^short_end
 */
struct parsed_name {
    const char *function, *function_end; /* without decoration: the same in every tier */
    const char *short_start, *short_end; /* also without its package, place or parameters */
    const char *place, *line_end;        /* V8's "FILE:LINE", before any column; or NULL */
    const char *optional_prefix;         /* that only some of the runtime's files write; or NULL */
    enum tier tier;
    bool is_osr;           /* entered in the middle of a loop, never by a call */
    bool has_one_spelling; /* so reports keep the symbol, whose prefix tells the runtime */
    bool needs_group;      /* without its group, the name means another symbol */
};

/* Allocates nothing. A name of no known runtime is its own function. */
struct parsed_name parse_name(const char *symbol);

/* For g_free. */
char *function_of(const char *symbol);

/* The same in every tier and every run. For g_free. */
char *name_in_reports(const char *symbol);

/* Without what a JVM appends to the classes that it generates: "A$$Lambda$7/0x00007f3c00001c00.run"
 * gives "A$$Lambda.run". For g_free. */
char *without_class_numbers(const char *name);

/* Whether a runtime that writes line breaks into its perf map has not finished this name. */
bool name_is_unfinished(const char *name);

/* Whether a "\x" in this name from a jitdump or perf map is the runtime's text, and no escape. */
bool name_is_verbatim(const char *name);

/* perf-map-agent lists inlined calls in one name, as "LOuter;::run->LInner;::get". */
#define INLINED_CALL_SEPARATOR "->"
bool frame_name_lists_inlined_calls(const char *name);

/* Whether this semicolon is part of the name, as in "LOuter;::run", and separates no frames. */
bool name_includes_semicolon(const char *name, const char *semicolon);

/* Whether a process that maps this file is a JVM. */
bool is_jvm_library(const char *path);
/* Likewise for PHP, whose JIT writes to memory that it shares with its forks. */
bool is_php_file(const char *path);
