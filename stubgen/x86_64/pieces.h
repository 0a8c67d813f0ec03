/* Moves of 1 to 64 bytes between memory and numbered temporaries, in whichever instruction set the
 * processor has. Like the macro assembler's, they are credited to the line that uses them. */
#pragma once

#include <stubscope/x86_64.h>

#include "stubgen/x86_64/features.h"

/* The bytes in the widest vector. */
static inline int64_t vector_width(cpu_features features) {
    return features & X64_AVX512 ? 64 : features & X64_AVX2 ? 32 : 16;
}

/* Up to 8 bytes, temporaries 0 and 1 are rax and rcx. Above, there are 16 in vector registers. */
struct piece {
    int64_t vector_width;
    int64_t size;
    int temporary;
};

#define x64_load_piece(a, piece, from) stubgen_load_piece(MASM_HERE(a), piece, from)
#define x64_store_piece(a, to, piece) stubgen_store_piece(MASM_HERE(a), to, piece)
/* Repeats rax throughout a piece of 16 bytes or more. */
#define x64_broadcast_piece(a, piece) stubgen_broadcast_piece(MASM_HERE(a), piece)
/* Returns from a leaf whose largest piece was this one. */
#define x64_return_after(a, piece) stubgen_return_after(MASM_HERE(a), piece)

void stubgen_load_piece(struct masm *a, struct piece piece, struct x64_mem from);
void stubgen_store_piece(struct masm *a, struct x64_mem to, struct piece piece);
void stubgen_broadcast_piece(struct masm *a, struct piece piece);
void stubgen_return_after(struct masm *a, struct piece piece);
