/* The records of a jitdump, for its writer and its readers. */
#pragma once

#include <stdint.h>

#define JITDUMP_MAGIC 0x4A695444u
#define JITDUMP_FLAG_ARCH_CLOCK 1u
#define JITDUMP_VERSION 1
/* A load that is no code. With it, libperfmap has perf map the next load's unwind tables. */
#define JITDUMP_SHADOW_NAME "[unwind tables]"

struct jitdump_header {
    uint32_t magic;
    uint32_t version;
    uint32_t size;
    uint32_t machine;
    uint32_t padding;
    uint32_t pid;
    uint64_t time;
    uint64_t flags;
};

enum jitdump_type {
    JITDUMP_LOAD,
    JITDUMP_MOVE,
    JITDUMP_DEBUG_INFO,
    JITDUMP_CLOSE,
    JITDUMP_UNWINDING_INFO,
};

struct jitdump_prefix {
    uint32_t type;
    uint32_t size; /* of the whole record */
    uint64_t time;
};

/* The name and the code follow, with no padding: readers differ on where it would go. */
struct jitdump_load {
    uint32_t pid;
    uint32_t tid;
    uint64_t vma;
    uint64_t address;
    uint64_t size;
    uint64_t index;
};

struct jitdump_move {
    uint32_t pid;
    uint32_t tid;
    uint64_t vma;
    uint64_t old_address;
    uint64_t new_address;
    uint64_t size;
    uint64_t index;
};

/* The entries follow, each with a file name behind it. */
struct jitdump_debug_info {
    uint64_t address;
    uint64_t entry_count;
};

struct jitdump_debug_entry {
    uint64_t address;
    uint32_t line;
    uint32_t discriminator;
};

/* .eh_frame and .eh_frame_hdr follow. */
struct jitdump_unwinding_info {
    uint64_t size;
    uint64_t header_size;
    uint64_t mapped_size;
};
