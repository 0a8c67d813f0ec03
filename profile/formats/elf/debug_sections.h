/* The DWARF sections of one file, mapped for libdw. They may be far larger than our memory. */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdbool.h>
#include <sys/stat.h>

struct debug_sections {
    int fd;
    struct stat status; /* when it was mapped */
    Elf *elf;
};

/* Whether the file has the DWARF that tells of functions. */
bool has_debug_sections(Elf *elf);

/* The descriptor stays the caller's. libdw would unpack compressed sections in memory, so they are
 * unpacked into a temporary file instead. */
struct debug_sections *debug_sections_map(int fd, GError **error);
void debug_sections_free(struct debug_sections *sections);

/* Ask before reading: a file that was overwritten gives other bytes, or SIGBUS. */
bool debug_sections_changed(const struct debug_sections *sections);

/* Gives back the memory of what has been read. Pointers stay valid. */
void debug_sections_page_out(const struct debug_sections *sections);

/* For a walk that has reached the offset: pages out if it has come far since it last did. */
void debug_sections_pass(const struct debug_sections *sections, uint64_t offset,
                         uint64_t *paged_out);
