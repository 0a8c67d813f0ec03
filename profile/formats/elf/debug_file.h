/* Finds the separate debug file of a stripped ELF file, on the local disk only. */
#pragma once

#include "profile/formats/elf/build_id.h"
#include "profile/formats/elf/elf_symbols.h"

struct debug_link {
    struct build_id id;
    const char *link;  /* the name in .gnu_debuglink, or NULL */
    uint32_t checksum; /* from there too */
};

/* A descriptor for a file with that build id, or without an id the checksum; or -1. */
int debug_file_open(const struct debug_search *search, const struct debug_link *wanted);

/* The same for the file that dwz has made of what several debug files share. */
int shared_debug_file_open(const struct debug_search *search, struct build_id id, const char *path);
