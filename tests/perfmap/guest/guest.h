/* A small JIT for the scenarios. Its first argument picks one of these, and the environment the
 * rest. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/perfmap/code.h"

extern struct perfmap *map;

/* Prints "ready", and returns once a line has come back. */
void wait_for_scenario(void);
void print_probe_point(const void *entry);

void run_chain(void);
void run_chain_with_frame_pointers(void);
void run_capped(void);
void run_for_tools(void);
void run_reuse(void);
void run_forked(void);
void run_adopted(void);
void run_killed(void);
void run_backtrace(void);
void run_debugged(void);
void run_names(void);
void run_events(void);
void run_silent(void);
void run_filling(void);
void run_storm(void);
