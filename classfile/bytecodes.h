/* What is known of each bytecode, and the decoding of one instruction. */
#pragma once

#include "classfile/bytecode_list.h"
#include "classfile/reader.h"

#define BYTECODE_ENUMERATOR(name, ...) BC_##name,
enum opcode {
    BYTECODES(BYTECODE_ENUMERATOR, BYTECODE_ENUMERATOR) OPCODE_COUNT
};

/* The type of the top-of-stack value that is cached in a register. */
enum tos_state {
    VTOS, /* nothing */
    ITOS,
    LTOS,
    FTOS,
    DTOS,
    ATOS,
    TOS_STATES,
    SELF = TOS_STATES,
};

static inline uint32_t tos_slots(enum tos_state state) {
    return state == LTOS || state == DTOS ? 2 : state != VTOS;
}

enum bytecode_kind {
    KIND_UNSUPPORTED,
    KIND_PLAIN,
    KIND_CONSTANT,
    KIND_LOAD,
    KIND_STORE,
    KIND_INCREMENT,
    KIND_SHUFFLE,
    KIND_IF,
    KIND_GOTO,
    KIND_SWITCH,
    KIND_RETURN,
    KIND_GET,
    KIND_PUT,
    KIND_CALL,
    KIND_NEW_ARRAY,
    KIND_WIDE,
};

struct bytecode {
    const char *name;
    const char *wide_name;
    const char *effect;
    const char *needs; /* for KIND_UNSUPPORTED */
    uint8_t length;
    enum bytecode_kind kind;
    enum tos_state in, out;
};

extern const struct bytecode classfile_bytecodes[OPCODE_COUNT];

static inline bool has_wide_form(const struct bytecode *bytecode) {
    return bytecode->kind == KIND_INCREMENT ||
           ((bytecode->kind == KIND_LOAD || bytecode->kind == KIND_STORE) && bytecode->length == 2);
}

static inline uint32_t wide_length(const struct bytecode *bytecode) {
    return 2U * bytecode->length;
}

/* Of iload_0 to aload_3, and of istore_0 to astore_3. */
static inline uint32_t implied_local(enum opcode opcode) {
    return (opcode - (opcode < BC_istore_0 ? BC_iload_0 : BC_istore_0)) % 4;
}

enum {
    MAX_SHUFFLED_SLOTS = 4
};

/* The slot that a letter in a SHUFFLE's effect stands for, from the deepest. */
static inline int shuffled_slot(char letter) {
    return letter - (letter < 'a' ? 'A' : 'a');
}

struct instruction {
    const struct bytecode *bytecode; /* after `wide`, the one that it widens */
    enum opcode opcode;
    bool is_wide;
    uint32_t offset;
    uint32_t length;
    uint32_t index;        /* of a local or a constant, or the type code of newarray */
    uint32_t target_count; /* a switch's default is its first target */
    const uint8_t *operands;
};

/* Returns NULL, or what is wrong with the bytes. */
const char *classfile_decode(const uint8_t *code, uint32_t size, uint32_t offset,
                             struct instruction *out);
int64_t classfile_branch_target(const struct instruction *instruction, uint32_t which);
