/* What a runtime promises about the frames of code for which it publishes no unwind rules. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum frame_pointers {
    FRAME_POINTERS_UNSURE,
    FRAME_POINTERS_KEPT,     /* by every frame that makes a call */
    FRAME_POINTERS_IF_NAMED, /* likewise, under the switch that has it publish names */
    FRAME_POINTERS_MISLEAD,  /* only some frames have one, and those also move their caller's sp */
    FRAME_POINTERS_NONE_IN_ERLANG, /* but all other words of its stacks are tagged */
    FRAME_POINTERS_NONE_IN_QEMU, /* but all guest code runs in the frame that its prologue makes */
};

/* For a process that maps this file. `pid` is 0 if its options cannot be looked up; then they are
 * among `recorded`, unless that is NULL. */
enum frame_pointers frame_pointers_of_runtime(const char *path, pid_t pid, char **recorded);

/* In every version, its frame is two words, of which the upper is the return address. */
bool is_python_trampoline(const char *symbol);

/* Of names in Erlang: a module's code, and not a fragment that all share; the code that a process's
 * first function returns to. */
bool is_erlang_function(const char *symbol);
bool is_erlang_root(const char *symbol);
