/* What the runtimes' ways of naming code say about it. */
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
/* For a name in a jitdump or a perf map. */
enum frame_kind frame_kind_of_foreign(const char *name, bool in_jvm);

enum tier tier_of_symbol(const char *name);

/* Whether the name is perf-map-agent's "Outer::run->Inner::get", in which "->" parts the frames. */
bool frame_name_lists_inlined_calls(const char *name);
