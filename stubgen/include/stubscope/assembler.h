/* The part of the assembler that every processor shares: the buffer, labels, relocation, comments
 * and unwind rules. No function here returns an error: the first one sticks, and stubgen_finish
 * reports it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STUBGEN_API __attribute__((visibility("default")))

/* Encoders are inlined into their callers for speed, unless those are compiled for size. */
#if defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#define MASM_INLINE static inline __attribute__((always_inline, unused))
#else
#define MASM_INLINE static inline __attribute__((unused))
#endif
#define MASM_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define MASM_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum {
    MASM_ROOM = 32,          /* bytes that may be written at pc after one room check */
    MASM_MAX_ALIGNMENT = 64, /* of a batch, and so of anything in it */
    MASM_MAX_BYTES = 1 << 28 /* of a batch's code and line records together */
};

/* An address in generated code. Cast it to the function type that it has. */
typedef void (*stub_code)(void);

/* The cursor. Its layout is ABI, because the encoders are inline. Code grows up from `start`, and
 * line records grow down from the buffer's end, taking `limit` with them: one check serves both. */
struct masm {
    uint8_t *pc;
    uint8_t *limit;
    uint8_t *start;
};

struct masm_line {
    const char *file;
    uint32_t line;
    uint32_t pc; /* the low half of the cursor */
};

/* Keeps the first error: a negative errno and its reason. */
STUBGEN_API __attribute__((cold)) void masm_fail(struct masm *a, int error, const char *reason);
STUBGEN_API __attribute__((cold)) void masm_grow(struct masm *a, uint8_t *pc, uint8_t *limit);

/* An encoder's rare calls get pc and limit as arguments, and put them back. Wiping both first tells
 * the compiler that no call reads them, so a run of instructions stores them only at its end. */
MASM_INLINE struct masm *masm_wiped(struct masm *a) {
    memset(a, 0, offsetof(struct masm, start));
    return a;
}

MASM_INLINE size_t masm_offset(const struct masm *a) {
    return (size_t)(a->pc - a->start);
}

MASM_INLINE struct masm *masm_room(struct masm *a) {
    uint8_t *pc = a->pc, *limit = a->limit;
    if (MASM_UNLIKELY(pc >= limit))
        masm_grow(masm_wiped(a), pc, limit);
    return a;
}

/* Makes room, and attributes what follows to a source line. `file` must live until the commit. */
MASM_INLINE struct masm *masm_at(struct masm *a, const char *file, uint32_t line) {
    masm_room(a);
    struct masm_line *record = (struct masm_line *)(void *)(a->limit + MASM_ROOM);
    record->file = file;
    record->line = line;
    record->pc = (uint32_t)(uintptr_t)a->pc;
    a->limit -= sizeof *record;
    return a;
}

/* Every instruction starts here. A file of macros defines MASM_KEEP_CALLERS_LINE first, so that its
 * instructions count as the line that used the macro. */
#ifdef MASM_KEEP_CALLERS_LINE
#define MASM_HERE(a) masm_room(a)
#else
#define MASM_HERE(a) masm_at((a), __FILE__, __LINE__)
#endif

STUBGEN_API void masm_emit(struct masm *a, const void *bytes, size_t size);

/* Each takes a power of two up to MASM_MAX_ALIGNMENT. Code is padded with no-ops, and the rest
 * with traps. */
STUBGEN_API void masm_align(struct masm *a, size_t alignment);
STUBGEN_API void masm_align_data(struct masm *a, size_t alignment);

/* A block comment, which listings show before the next instruction. */
STUBGEN_API __attribute__((format(printf, 2, 3))) void masm_comment(struct masm *a,
                                                                    const char *format, ...);

/* A label serves every stub up to the next commit, and is bound once. */
struct masm_label {
    uint32_t id;
};

/* Listings show `name`, which must live until the commit. */
STUBGEN_API struct masm_label masm_label_new(struct masm *a, const char *name);
#define MASM_LABEL(a, name) const struct masm_label name = masm_label_new((a), #name)

STUBGEN_API void masm_bind(struct masm *a, struct masm_label label);
/* The label's offset in the buffer, or -1 while it is unbound. */
STUBGEN_API ptrdiff_t masm_label_offset(struct masm *a, struct masm_label label);
/* Emits the label's final address, as a jump table holds it. */
STUBGEN_API void masm_emit_address(struct masm *a, struct masm_label label);
/* Copies constants to the end of the batch, outside every stub, aligned to their size. */
STUBGEN_API struct masm_label masm_data(struct masm *a, const void *bytes, size_t size);
/* Stores the label's final address in *entry once the commit has published the code. */
STUBGEN_API void masm_export(struct masm *a, struct masm_label label, stub_code *entry);

/* An instruction with an operand to relocate lies between a mark and one of the two calls that end
 * it. `kind` tells the back end which field to patch. Marks may not overlap. */
STUBGEN_API void masm_mark_instruction(struct masm *a);
STUBGEN_API void masm_relocate_to_label(struct masm *a, uint8_t kind, struct masm_label label);
STUBGEN_API void masm_relocate_to_address(struct masm *a, uint8_t kind, uintptr_t address);

/* Unwind rules, in force from pc to the stub's end. Registers have their DWARF numbers, and the CFA
 * is the stack pointer before the call. The frame macros of each back end call these. */
STUBGEN_API void masm_unwind_cfa(struct masm *a, uint8_t dwarf_register, int32_t offset);
STUBGEN_API void masm_unwind_saved(struct masm *a, uint8_t dwarf_register, int32_t cfa_offset);
STUBGEN_API void masm_unwind_restored(struct masm *a, uint8_t dwarf_register);
/* For the code after a return: the registers that its epilog restored count as saved again. */
STUBGEN_API void masm_unwind_saved_again(struct masm *a);

/* The stack has grown by `bytes`. Has no effect unless the CFA is relative to the stack pointer. */
STUBGEN_API void masm_unwind_pushed(struct masm *a, int32_t bytes);

/* Saturates, so that an invalid register number stays invalid and instructions reject it. */
MASM_INLINE uint8_t masm_register_code(uint64_t number) {
    return number < UINT8_MAX ? (uint8_t)number : UINT8_MAX;
}

/* A register or a constant, where the generator chooses which at run time. */
struct masm_value {
    int64_t constant;
    uint8_t register_code;
    bool is_register;
};

MASM_INLINE struct masm_value masm_constant(int64_t constant) {
    struct masm_value value = {constant, 0, false};
    return value;
}

MASM_INLINE struct masm_value masm_register(int64_t code) {
    struct masm_value value = {0, masm_register_code((uint64_t)code), true};
    return value;
}

#ifdef __cplusplus
}
#endif
