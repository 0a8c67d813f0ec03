/* What a process's published files say of an address at a time. The journals are asked first, then
 * the jitdumps, then the perf map, then the files that it has inherited, and last gdb's JIT list.
 */
#pragma once

#include "perfmap/debug/unwind.h"
#include "profile/code/process_code.h"
#include "profile/formats/journal_interpreters.h"

/* Stands for a second name of an address, where the file no longer says what that name was. */
#define RETIRED_CODE "retired code"

struct code_query {
    uint64_t address;
    uint64_t time; /* or TIME_LATEST, for what is there now */
    bool without_perf_map;
    bool may_wait;     /* accepts `pending` where the files may lag behind a running process */
    bool for_function; /* the address is an id; needs reads_stacks. code_function_line has lines */
    bool for_child;    /* which has a JIT list of its own, and may have changed it at once */
};

/* Its pointers last until the code next changes. */
struct code_match {
    const struct code_symbol *symbol; /* NULL if there is no name */
    const char *rival;                /* another name that the address may have had, or NULL */
    const struct code_source *source; /* that gave the name, or should have; may be NULL */
    enum cause cause;                 /* why there is no name, or more than one */
    enum cause uncertainty;           /* why the source's times were of little use, if so */
    struct time_range holds;          /* times that are sure to get the same answer; or zero */
    bool has_namesake; /* the name is sure, but not the layout: its lines or unwind rules */
    bool conclusive;   /* the code of the process's parent can add nothing */
    bool pending;      /* only with may_wait: ask again later */
};

/* Reads the sources that it needs. */
struct code_match process_code_find(struct process_code *code, struct code_query query);

/* The next two need reads_stacks. */

/* The rules of a match's symbol, from any source but a perf map; offsets count from the
 * symbol's start. False if it has none, or if other code may have been there. */
bool code_match_unwind_rules(const struct code_match *match, struct unwind_rules *rules);

/* How the frame at this address names its function; NULL if it is no described interpreter. As with
 * symbols, a forked child that has no journal yet has its parent's. */
const struct interpreter_range *process_code_interpreter_at(struct process_code *code,
                                                            uint64_t address);

/* The symbol at the address, if exactly one is known; or NULL. */
const struct code_symbol *process_code_symbol_at(struct process_code *code, uint64_t address,
                                                 uint64_t time);

/* Lists the live code by address: that of the journals, or without one that of the other files.
 * Gives the lowest symbol that begins at or above the address, or NULL. */
const struct code_symbol *process_code_symbol_from(struct process_code *code, uint64_t address);

/* The symbol after `previous` in that list, or the first for NULL. */
static inline const struct code_symbol *process_code_next(struct process_code *code,
                                                          const struct code_symbol *previous) {
    return process_code_symbol_from(code,
                                    previous ? previous->span.address + previous->span.size : 0);
}

/* Whether that list has the source's symbols. */
bool code_source_is_listed(const struct code_source *source);

/* For a live symbol. False if it is in no image. */
bool process_code_probe_point(const struct process_code *code, const struct code_symbol *symbol,
                              struct probe_point *point);

/* All the instructions of a match's symbol, as they were published; or NULL. `time` is the query's.
 */
GBytes *code_match_instructions(const struct code_match *match, uint64_t time);

/* Copies the instructions at an address from a jitdump or gdb's JIT list. Returns how many bytes it
 * had there: none if the address was reused and the times leave a doubt. */
size_t process_code_read_instructions(struct process_code *code, uint64_t address, uint64_t time,
                                      uint8_t *bytes, size_t size);
