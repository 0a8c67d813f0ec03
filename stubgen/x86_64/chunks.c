#define MASM_KEEP_CALLERS_LINE
#include "stubgen/x86_64/chunks.h"

#include <stubscope/x86_64/shorthand.h>

static struct x64_gpr scalar(struct chunk chunk) {
    return chunk.temporary == 0 ? rax : rcx;
}

/* SSE code cannot reach the registers from 16 up, so those need no vzeroupper after use. */
static int vector(struct chunk chunk) {
    return chunk.temporary + (chunk.vector_width == 64 ? 16 : 0);
}

void stubgen_load_chunk(struct masm *a, struct chunk chunk, struct x64_mem from) {
    if (chunk.size == 1)
        ASM(movzbl, scalar(chunk), from);
    else if (chunk.size == 2)
        ASM(movzwl, scalar(chunk), from);
    else if (chunk.size == 4)
        ASM(movl, scalar(chunk), from);
    else if (chunk.size == 8)
        ASM(movq, scalar(chunk), from);
    else if (chunk.size == 64)
        ASM(vmovdqu64, zmm(vector(chunk)), from);
    else if (chunk.vector_width == 16)
        ASM(movups, xmm(vector(chunk)), from);
    else if (chunk.vector_width == 32 && chunk.size == 16)
        ASM(vmovdqu, xmm(vector(chunk)), from);
    else if (chunk.vector_width == 32)
        ASM(vmovdqu, ymm(vector(chunk)), from);
    else if (chunk.size == 16)
        ASM(vmovdqu64, xmm(vector(chunk)), from);
    else
        ASM(vmovdqu64, ymm(vector(chunk)), from);
}

void stubgen_store_chunk(struct masm *a, struct x64_mem to, struct chunk chunk) {
    if (chunk.size == 1)
        ASM(movb, to, scalar(chunk));
    else if (chunk.size == 2)
        ASM(movw, to, scalar(chunk));
    else if (chunk.size == 4)
        ASM(movl, to, scalar(chunk));
    else if (chunk.size == 8)
        ASM(movq, to, scalar(chunk));
    else if (chunk.size == 64)
        ASM(vmovdqu64, to, zmm(vector(chunk)));
    else if (chunk.vector_width == 16)
        ASM(movups, to, xmm(vector(chunk)));
    else if (chunk.vector_width == 32 && chunk.size == 16)
        ASM(vmovdqu, to, xmm(vector(chunk)));
    else if (chunk.vector_width == 32)
        ASM(vmovdqu, to, ymm(vector(chunk)));
    else if (chunk.size == 16)
        ASM(vmovdqu64, to, xmm(vector(chunk)));
    else
        ASM(vmovdqu64, to, ymm(vector(chunk)));
}

void stubgen_broadcast_chunk(struct masm *a, struct chunk chunk) {
    int code = vector(chunk);
    if (chunk.vector_width == 16) {
        ASM(movdq, xmm(code), rax);
        ASM(punpcklqdq, xmm(code), xmm(code));
        return;
    }
    ASM(vmovq, xmm(code), rax);
    if (chunk.size == 16)
        ASM(vpbroadcastq, xmm(code), xmm(code));
    else if (chunk.size == 32)
        ASM(vpbroadcastq, ymm(code), xmm(code));
    else
        ASM(vpbroadcastq, zmm(code), xmm(code));
}

void stubgen_return_after(struct masm *a, struct chunk chunk) {
    if (chunk.vector_width == 32 && chunk.size == 32)
        ASM(vzeroupper);
    ASM(leaf_return);
}
