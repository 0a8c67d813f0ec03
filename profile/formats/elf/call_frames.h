/* Finds a function's unwind rules in .eh_frame or .debug_frame. */
#pragma once

#include <libelf.h>

#include "perfmap/debug/unwind_rules.h"
#include "profile/formats/elf/elf_symbols.h"

/* Each is NULL where there is no such table for this processor. */
struct call_frames *call_frames_read_eh_frame(int fd);
/* Also looks in the separate debug file. */
struct call_frames *call_frames_read_debug_frame(int fd, const struct debug_search *search);
/* From either section of a JIT's object, which must outlive it. `text` is where its code lies, and
 * where the table of a relocatable one counts as lying. */
struct call_frames *call_frames_of_object(Elf *elf, const char *section, uint64_t text);
void call_frames_free(struct call_frames *frames);

/* `frames` may be NULL. The rules point into it, and *offset counts from their function's start. */
bool call_frames_find(const struct call_frames *frames, uint64_t address,
                      struct unwind_rules *rules, uint64_t *offset);
