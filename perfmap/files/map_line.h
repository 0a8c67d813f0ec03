/*
 * The lines of a perf map, for all of our writers. It needs libc alone: programs get it by linking
 * the CMake target perfmap_formats.
 *
 * Readers disagree on which of two overlapping lines wins, so a writer voids the old line first:
 * it calls pm_map_line_numbers for that line, then pm_map_line_void, and writes the result over
 * the line's start.
 */
#pragma once

#include <stdint.h>

#include "perfmap/base/name_text.h"

/* perf drops a line whose name is shorter. */
#define MAP_NAME_MIN 3
#define MAP_NUMBERS_MAX sizeof "ffffffffffffffff ffffffffffffffff "
#define MAP_LINE_MAX(name_length) (MAP_NUMBERS_MAX + NAME_TEXT_MAX(name_length) + 4)

/* Begins a map that replaces one with reused addresses. Any void line tells our readers that older
 * samples may have been in other code. */
#define MAP_REUSE_MARK "0 1 retired\n"

/* Writes "START SIZE NAME\n" for a raw name, without a NUL, and returns the line's end. `out` needs
 * MAP_LINE_MAX(name_length) bytes. */
char *pm_map_line(char *out, uint64_t start, uint64_t size, const char *name, size_t name_length);

/* Writes the line's "START SIZE ", without a NUL, and returns its length. */
size_t pm_map_line_numbers(char out[MAP_NUMBERS_MAX], uint64_t start, uint64_t size);

/* Turns those numbers into ones of the same length that say one byte at address 0. */
void pm_map_line_void(char *numbers, size_t length);
