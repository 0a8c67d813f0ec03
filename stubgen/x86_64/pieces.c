#define MASM_KEEP_CALLERS_LINE
#include "stubgen/x86_64/pieces.h"

#include <stubscope/x86_64/shorthand.h>

static struct x64_gpr scalar(struct piece piece) {
    return piece.temporary == 0 ? rax : rcx;
}

/* SSE code cannot reach the registers from 16 up, so those need no vzeroupper after use. */
static int vector(struct piece piece) {
    return piece.temporary + (piece.vector_width == 64 ? 16 : 0);
}

void stubgen_load_piece(struct masm *a, struct piece piece, struct x64_mem from) {
    if (piece.size == 1)
        ASM(movzbl, scalar(piece), from);
    else if (piece.size == 2)
        ASM(movzwl, scalar(piece), from);
    else if (piece.size == 4)
        ASM(movl, scalar(piece), from);
    else if (piece.size == 8)
        ASM(movq, scalar(piece), from);
    else if (piece.size == 64)
        ASM(vmovdqu64, zmm(vector(piece)), from);
    else if (piece.vector_width == 16)
        ASM(movups, xmm(vector(piece)), from);
    else if (piece.vector_width == 32 && piece.size == 16)
        ASM(vmovdqu, xmm(vector(piece)), from);
    else if (piece.vector_width == 32)
        ASM(vmovdqu, ymm(vector(piece)), from);
    else if (piece.size == 16)
        ASM(vmovdqu64, xmm(vector(piece)), from);
    else
        ASM(vmovdqu64, ymm(vector(piece)), from);
}

void stubgen_store_piece(struct masm *a, struct x64_mem to, struct piece piece) {
    if (piece.size == 1)
        ASM(movb, to, scalar(piece));
    else if (piece.size == 2)
        ASM(movw, to, scalar(piece));
    else if (piece.size == 4)
        ASM(movl, to, scalar(piece));
    else if (piece.size == 8)
        ASM(movq, to, scalar(piece));
    else if (piece.size == 64)
        ASM(vmovdqu64, to, zmm(vector(piece)));
    else if (piece.vector_width == 16)
        ASM(movups, to, xmm(vector(piece)));
    else if (piece.vector_width == 32 && piece.size == 16)
        ASM(vmovdqu, to, xmm(vector(piece)));
    else if (piece.vector_width == 32)
        ASM(vmovdqu, to, ymm(vector(piece)));
    else if (piece.size == 16)
        ASM(vmovdqu64, to, xmm(vector(piece)));
    else
        ASM(vmovdqu64, to, ymm(vector(piece)));
}

void stubgen_broadcast_piece(struct masm *a, struct piece piece) {
    int code = vector(piece);
    if (piece.vector_width == 16) {
        ASM(movdq, xmm(code), rax);
        ASM(punpcklqdq, xmm(code), xmm(code));
        return;
    }
    ASM(vmovq, xmm(code), rax);
    if (piece.size == 16)
        ASM(vpbroadcastq, xmm(code), xmm(code));
    else if (piece.size == 32)
        ASM(vpbroadcastq, ymm(code), xmm(code));
    else
        ASM(vpbroadcastq, zmm(code), xmm(code));
}

void stubgen_return_after(struct masm *a, struct piece piece) {
    if (piece.vector_width == 32 && piece.size == 32)
        ASM(vzeroupper);
    ASM(leaf_return);
}
