/*
 * What a replay finds has had its address since the JVM's start, provided that nothing was freed
 * before. A young JVM can show that. It frees classes only in a garbage collection; and compiled
 * methods likewise or, up to JDK 19, in the second or a later pass of its sweeper.
 */
#pragma once

#include <stdint.h>

/* Call it once events are on. Until history_end, the times below are given to this thread.
 * `loaded_ns` is when an agent that came with the JVM's start was loaded, and 0 for an attach. */
void history_begin(uint64_t loaded_ns);
void history_end(void);

/* That time or the start of the process, if a method or a piece of code that exists now is the
 * first at its address. 0 if that is not sure. */
uint64_t history_of_classes(void);
uint64_t history_of_code(void);
