/* The source lines and the inlined functions of an ELF file, from its DWARF. A compilation unit is
 * read when an address first falls into it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "profile/formats/elf/elf_symbols.h"

#define DEBUG_FRAMES_MAX 128

struct debug_frame {
    const char *function; /* as people read it; NULL for the outermost, which has a symbol */
    const char *file;     /* NULL if unknown */
    uint32_t line;        /* 0 if unknown */
};

/* NULL where there is no debug information, and with an error where it cannot be used. It may take
 * seconds. The descriptor stays the caller's, and the symbols must outlive the result. */
struct debug_info *debug_info_open(int fd, const struct debug_search *search,
                                   struct elf_symbols *symbols, GError **error);
void debug_info_free(struct debug_info *info);

/* Whether the address needs no unit to be read, which may take a tenth of a second. */
bool debug_info_is_ready(const struct debug_info *info, uint64_t address);

/* Whether several compilation units have a function of this name. The whole file decides, so the
 * answer is the same in each recording. `info` may be NULL. */
bool debug_info_has_namesakes(struct debug_info *info, const char *function);

/* The frames at a linked address, innermost first, and how many: at least one. Their strings last
 * as long as `info`, which may be NULL. */
size_t debug_info_frames(struct debug_info *info, uint64_t address,
                         struct debug_frame frames[DEBUG_FRAMES_MAX]);
