/* The interface that each processor's back end implements. */
#pragma once

#include <stubscope/stub_routines.h>

#include "stubgen/signature.h"

/* ---- For the assembler ---- */

/* Points the marked instruction, which will run at `address`, to `target`. For a label both are
 * offsets in the batch. False if the field cannot hold the distance, or `kind` does not fit. */
bool stubgen_backend_patch(uint8_t *instruction, size_t length, uint8_t kind, uintptr_t address,
                           uintptr_t target);
void stubgen_backend_nops(uint8_t *bytes, size_t size);
void stubgen_backend_traps(uint8_t *bytes, size_t size);
/* The CFA minus the stack pointer, at a function's first instruction. */
extern const int32_t stubgen_backend_entry_cfa;
extern const uint32_t stubgen_backend_instruction_alignment;

/* ---- Features ---- */

/* Bit i stands for stubgen_backend_features[i]. */
typedef uint32_t cpu_features;

struct cpu_feature {
    const char *name;   /* NULL ends the table */
    cpu_features needs; /* earlier features that this one depends on */
};
extern const struct cpu_feature stubgen_backend_features[];

/* What the feature stub found. Only the back end knows the words' meaning. */
struct cpu_info {
    uint64_t words[8];
};
typedef void cpu_info_stub(struct cpu_info *info);
cpu_features stubgen_backend_decode_features(const struct cpu_info *info);

/* ---- Routines ----
 * Each emits one body inside an open mark. <stubscope/stub_routines.h> has their contracts. */

enum atomic_operation {
    ATOMIC_XCHG,
    ATOMIC_CMPXCHG,
    ATOMIC_ADD,
};

/* The polynomials, bit-reflected. */
typedef uint32_t crc_polynomial;
#define CRC32_POLYNOMIAL UINT32_C(0xedb88320)
#define CRC32C_POLYNOMIAL UINT32_C(0x82f63b78)

struct array_kind {
    cpu_features features;
    enum stub_element element;
    bool aligned; /* to 8 bytes */
};

/* These two run before any feature is known. */
void stubgen_emit_flush_icache(struct masm *a);
void stubgen_emit_cpu_info(struct masm *a);

/* Binds `return_address` just after its call of the entry point. */
void stubgen_emit_call_stub(struct masm *a, struct masm_label return_address);
void stubgen_emit_catch_exception(struct masm *a);
void stubgen_emit_forward_exception(struct masm *a, struct masm_label call_stub_return_address,
                                    struct masm_label catch_exception);
void stubgen_emit_atomic(struct masm *a, cpu_features features, enum atomic_operation operation,
                         enum stub_element element);
void stubgen_emit_fence(struct masm *a);
void stubgen_emit_crc(struct masm *a, cpu_features features, crc_polynomial polynomial);

/* The first binds `no_overlap` after its prologue, and the second may jump there. */
void stubgen_emit_disjoint_copy(struct masm *a, struct array_kind kind,
                                struct masm_label no_overlap);
void stubgen_emit_conjoint_copy(struct masm *a, struct array_kind kind,
                                struct masm_label no_overlap);
void stubgen_emit_fill(struct masm *a, struct array_kind kind);
void stubgen_emit_fixed_copy(struct masm *a, cpu_features features, size_t bytes);
void stubgen_emit_adapter(struct masm *a, const struct signature *signature);
