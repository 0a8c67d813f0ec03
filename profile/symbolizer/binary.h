/* A mapped ELF file: a program, a library, one of our images or the vDSO. Read on first use. */
#pragma once

#include "profile/symbolizer/elf_layout.h"
#include "profile/symbolizer/mapped_file.h"

#define VDSO_PATH "[vdso]"

struct binary {
    struct mapped_file file;
    bool loaded;
    enum doubt doubt; /* why there are no symbols */
    struct elf_symbols *symbols;
    bool frames_loaded;
    struct call_frames *frames;
    struct elf_layout *layout;
};

struct binary *binary_new(struct session *session, const struct mapping_event *event,
                          enum file_role role, int root);
void binary_free(struct binary *binary);

/* Never NULL. */
const struct elf_layout *binary_layout(struct binary *binary, const struct session *session);

const struct location *binary_locate(struct binary *binary, struct session *session,
                                     uint64_t offset);

/* As symbolizer_frameless. */
bool binary_frameless(struct binary *binary, struct session *session, uint64_t offset,
                      uint64_t *return_offset);
