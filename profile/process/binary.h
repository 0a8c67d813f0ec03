/* A mapped ELF file: a program, a library, one of our images or the vDSO. Each of its tables is
 * read on first use. */
#pragma once

#include "profile/formats/elf/call_frames.h"
#include "profile/formats/elf/debug_info.h"
#include "profile/formats/elf/elf_layout.h"
#include "profile/formats/elf/elf_symbols.h"
#include "profile/process/mapped_file.h"

#define VDSO_PATH "[vdso]"

struct binary {
    struct mapped_file file;
    const struct recording_info *recording;
    uint64_t last_used; /* when a process was last seen to have it */
    bool is_runtime;    /* of one that says something of its frame pointers */
    bool is_ordinary;   /* its name was found to say nothing of a process that maps it */
    bool released;      /* an image whose file has gone, so that what was read of it must stay */

    struct elf_layout *layout;
    bool symbols_read;
    struct elf_symbols *symbols;
    struct debug_info *debug_info; /* NULL where there is none; it is read with the symbols */
    GError *debug_error;           /* why it cannot be used */
    enum cause cause;              /* why an address has no symbol */
    GThread *reader;               /* has the five fields above until it is joined; or NULL */
    uint64_t wanted_address;       /* whose compilation unit it reads */
    int reader_is_done;            /* atomic */
    bool eh_frame_read, debug_frame_read;
    struct call_frames *eh_frame, *debug_frame;
    bool descriptor_sought;
    uint64_t jit_descriptor;
    bool code_opened;
    int code; /* a descriptor for its instructions, where the file is not held; or -1 */
};

struct binary *binary_new(const struct recording_info *recording, const struct task_event *event,
                          int root);
void binary_free(struct binary *binary);

/* One of our images, or a file that `perf inject` made. */
bool binary_has_generated_code(const struct binary *binary);

/* Never NULL. */
const struct elf_layout *binary_layout(struct binary *binary);
/* The linked address of its __jit_debug_descriptor, or 0. */
uint64_t binary_jit_descriptor(struct binary *binary);
/* NULL where the file has none, or cannot be read. */
struct elf_symbols *binary_symbols(struct binary *binary);

/* As call_frames_find, for an offset in the file. */
bool binary_find_unwind_rules(struct binary *binary, uint64_t file_offset,
                              struct unwind_rules *rules, uint64_t *offset);
/* Returns how many bytes it got. */
size_t binary_read(struct binary *binary, uint64_t offset, uint8_t *bytes, size_t size);

/* Whether the symbols, and the debug information for the offset, have been read. If not, another
 * thread is now reading. */
bool binary_is_ready_to_name(struct binary *binary, uint64_t offset);

/* Has a growing image read again at its next use. */
void binary_refresh(struct binary *binary);

/* Closes an image that its writer has removed and unmapped, since holding it would defeat the
 * writer's disk limit. `keep_symbols` reads those first. */
void binary_release_if_removed(struct binary *binary, bool keep_symbols);
