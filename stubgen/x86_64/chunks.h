/* Moves of 1 to 64 bytes between memory and numbered temporaries, in whichever instruction set the
 * processor has. Like the macro assembler's, they are attributed to the line that uses them. */
#pragma once

#include <stubscope/x86_64.h>

#include "stubgen/x86_64/features.h"

/* The bytes in the widest vector. */
static inline int64_t vector_width(cpu_features features) {
    return features & X64_AVX512 ? 64 : features & X64_AVX2 ? 32 : 16;
}

/* Up to 8 bytes, temporaries 0 and 1 are rax and rcx. Above, there are 16 in vector registers. */
struct chunk {
    int64_t vector_width;
    int64_t size;
    int temporary;
};

#define x64_load_chunk(a, chunk, from) stubgen_load_chunk(MASM_HERE(a), chunk, from)
#define x64_store_chunk(a, to, chunk) stubgen_store_chunk(MASM_HERE(a), to, chunk)
/* Repeats rax throughout a chunk of 16 bytes or more. */
#define x64_broadcast_chunk(a, chunk) stubgen_broadcast_chunk(MASM_HERE(a), chunk)
/* Returns from a leaf, after a vzeroupper if its largest chunk needs one. */
#define x64_return_after(a, chunk) stubgen_return_after(MASM_HERE(a), chunk)

void stubgen_load_chunk(struct masm *a, struct chunk chunk, struct x64_mem from);
void stubgen_store_chunk(struct masm *a, struct x64_mem to, struct chunk chunk);
void stubgen_broadcast_chunk(struct masm *a, struct chunk chunk);
void stubgen_return_after(struct masm *a, struct chunk chunk);
