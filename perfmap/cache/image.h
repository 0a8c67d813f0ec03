/*
 * One piece of the code cache: a sparse ELF file whose sections lie at fixed offsets, or anonymous
 * memory that is all code. It is mapped twice, once to run and once to write. An offset into the
 * file is also the address in its ELF tables.
 */
#pragma once

#include <elf.h>

#include "perfmap/cache/name_set.h"
#include "perfmap/files/owned_file.h"
#include "perfmap/symbol.h"

/* .symtab precedes .strtab, so a reader that goes in order never gets names too short for the
 * symbols. */
enum section {
    SECTION_NULL,
    SECTION_TEXT,
    SECTION_EH_FRAME_HDR,
    SECTION_EH_FRAME,
    SECTION_SYMTAB,
    SECTION_STRTAB,
    SECTION_DEBUG_INFO,
    SECTION_DEBUG_LINE,
    SECTION_DEBUG_ABBREV, /* this and the next never grow, and lie among the headers */
    SECTION_SHSTRTAB,
    SECTION_COUNT,
    GROWING_SECTIONS = SECTION_DEBUG_ABBREV,
};

/* Each table has this much beyond the point at which its image takes no more code. */
enum {
    IMAGE_TABLE_SPARE = 1 << 20
};

struct area {
    size_t offset;
    size_t capacity;
    size_t size;
    size_t allocated; /* has disk space, so that a store there cannot raise SIGBUS */
};

struct image {
    struct image *next;
    uint32_t number;
    struct owned_file file; /* without a path if the image is anonymous */
    uint8_t *code;          /* NULL once it is unmapped */
    uint8_t *writable;
    size_t size;
    size_t page_size;
    struct area areas[GROWING_SECTIONS];
    struct name_set names;
    uint64_t disk_bytes;
    uint64_t *cache_disk_bytes; /* the sum over all images */

    size_t next_free;     /* no offset is handed out twice */
    uint16_t *page_holds; /* how many extents touch each page of code */
    size_t holds;
    size_t reservations;
    size_t idle_pages; /* freed since pages were last given back */
    bool closed;       /* takes no more code */
    bool inherited;    /* a parent's, which this process must not change */
    bool has_history;
    bool stays_readable; /* see pm_keep_readable */
    bool is_private;     /* the executable view is MAP_PRIVATE: it takes breakpoints, and can go
                          * stale */
};

struct extent {
    struct image *image;
    size_t offset;
    size_t size;
};

static inline uint8_t *extent_code(struct extent extent) {
    return extent.image->code + extent.offset;
}

static inline bool image_is_file(const struct image *image) {
    return image->file.path != NULL;
}

static inline uint8_t *section_bytes(const struct image *image, enum section section) {
    return image->writable + image->areas[section].offset;
}

static inline Elf64_Sym *image_symbols(const struct image *image) {
    return (Elf64_Sym *)section_bytes(image, SECTION_SYMTAB);
}

static inline size_t image_symbol_count(const struct image *image) {
    return image->areas[SECTION_SYMTAB].size / sizeof(Elf64_Sym);
}

/* The most that a section grows by at once. The page cache may hold that as one large folio. */
static inline size_t image_step(const struct image *image) {
    size_t step = 256 << 10;
    while (step > larger(image->page_size, image->areas[SECTION_TEXT].capacity / 16))
        step /= 2;
    return step;
}

static inline void image_set_disk_bytes(struct image *image, uint64_t bytes) {
    *image->cache_disk_bytes += bytes - image->disk_bytes;
    image->disk_bytes = bytes;
}

/* `path` is NULL for anonymous memory. The tables grow with `scale`. */
int pm_image_new(const char *path, size_t code_capacity, size_t scale, uint64_t *cache_disk_bytes,
                 struct image **out);
void pm_image_unmap(struct image *image);
void pm_image_free(struct image *image);
int pm_image_grow_section(struct image *image, enum section section, size_t size);
bool pm_image_tables_are_full(const struct image *image);

/* Makes sure that the first `size` bytes of a section can be written. */
static inline int image_allocate(struct image *image, enum section section, size_t size) {
    return size <= image->areas[section].allocated ? 0
                                                   : pm_image_grow_section(image, section, size);
}

/* Makes the executable view hold what was written. Returns 1 if that took a repair. */
int pm_image_sync_views(struct extent extent);

/* Lets a debugger set breakpoints in a new anonymous image, where the kernel allows the copying. */
int pm_image_allow_breakpoints(struct image *image);

/* Writes the headers of a new file. */
int pm_image_write_headers(struct image *image);
/* An erased entry reads as a local symbol, and readelf objects to those among the global ones. */
void pm_image_allow_erased_symbols(struct image *image);
/* Lets readers see what has been added. */
void pm_image_publish_sizes(struct image *image);
/* Adds an ELF symbol for the code at `offset`, which becomes the symbol's probe point. */
int pm_image_add_entry(struct image *image, struct symbol *symbol, size_t offset, size_t size);
/* Adds one that no wildcard probes, for a part of the symbol other than its start. */
int pm_image_add_label(struct image *image, const struct symbol *symbol, size_t offset,
                       size_t size);
/* Adds the symbol's unwind information and lines. */
int pm_image_add_details(struct image *image, const struct symbol *symbol);
/* Erases from the tables all but these symbols, which it reorders. */
int pm_image_keep_only(struct image *image, struct symbol **symbols, size_t count);
