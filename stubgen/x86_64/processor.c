/* The two stubs that concern the processor itself: its features, and its caches. */
#include <cpuid.h>
#include <stubscope/x86_64/shorthand.h>

#include "stubgen/x86_64/features.h"

enum {
    CACHE_LINE = 64,
    /* The bits of XCR0 by which the kernel says that it saves these registers. */
    SAVES_YMM = 0x06,
    SAVES_ZMM = 0xe6,
    HAS_ERMS = 1 << 9,
};

enum cpu_word {
    LEAF1_ECX,
    LEAF7_EBX,
    LEAF7_ECX,
    XCR0,
};

// clang-format off
const struct cpu_feature stubgen_backend_features[] = {
    {"sse4.2", 0},
    {"pclmul", 0},
    {"avx2", 0},
    {"avx512", X64_AVX2},
    {"vpclmul", X64_AVX2 | X64_PCLMUL},
    {"gfni", X64_AVX512},
    {"erms", 0},
    {NULL, 0},
};
// clang-format on

static struct x64_mem word(enum cpu_word index) {
    return mem(arg0, (int64_t)(index * sizeof(uint64_t)));
}

/* void (struct cpu_info *info). Words of leaves that the processor lacks stay as they were. */
void stubgen_emit_cpu_info(struct masm *a) {
    LABEL(no_leaf_7);
    LABEL(no_xsave);
    ASM(enter);
    ASM(subq, rsp, 16);
    ASM(save, rbx, -8);

    ASM(xorl, rax, rax);
    ASM(cpuid);
    ASM(cmpl, rax, 7);
    ASM(jccb, CC_BELOW, no_leaf_7);
    ASM(movl, rax, 7);
    ASM(xorl, rcx, rcx);
    ASM(cpuid);
    ASM(movq, word(LEAF7_EBX), rbx);
    ASM(movq, word(LEAF7_ECX), rcx);

    ASM(bind, no_leaf_7);
    ASM(movl, rax, 1);
    ASM(cpuid);
    ASM(movq, word(LEAF1_ECX), rcx);
    ASM(testl, rcx, bit_OSXSAVE);
    ASM(jccb, CC_ZERO, no_xsave);
    ASM(comment, "which registers the kernel saves");
    ASM(xorl, rcx, rcx);
    ASM(xgetbv);
    ASM(movq, word(XCR0), rax);

    ASM(bind, no_xsave);
    ASM(restore, rbx, -8);
    ASM(leave_and_return);
}

static bool has_all(const struct cpu_info *info, enum cpu_word index, uint32_t bits) {
    return (info->words[index] & bits) == bits;
}

cpu_features stubgen_backend_decode_features(const struct cpu_info *info) {
    bool avx2 = has_all(info, LEAF1_ECX, bit_AVX) && has_all(info, LEAF7_EBX, bit_AVX2) &&
                has_all(info, XCR0, SAVES_YMM);
    bool avx512 = has_all(info, LEAF7_EBX, bit_AVX512F | bit_AVX512BW | 1U << 31 /* VL */) &&
                  has_all(info, XCR0, SAVES_ZMM);
    return (has_all(info, LEAF1_ECX, bit_SSE4_2) ? X64_SSE4_2 : 0) |
           (has_all(info, LEAF1_ECX, bit_PCLMUL) ? X64_PCLMUL : 0) | (avx2 ? X64_AVX2 : 0) |
           (avx512 ? X64_AVX512 : 0) |
           (has_all(info, LEAF7_ECX, bit_VPCLMULQDQ) ? X64_VPCLMUL : 0) |
           (has_all(info, LEAF7_ECX, bit_GFNI) ? X64_GFNI : 0) |
           (has_all(info, LEAF7_EBX, HAS_ERMS) ? X64_ERMS : 0);
}

/* void (const void *begin, size_t size) */
void stubgen_emit_flush_icache(struct masm *a) {
    const struct x64_gpr line = arg0, end = arg1;
    LABEL(next_line);
    LABEL(done);
    ASM(enter);
    ASM(testq, end, end);
    ASM(jccb, CC_ZERO, done);
    ASM(addq, end, line);
    ASM(andq, line, -CACHE_LINE);
    ASM(comment, "only a fence orders clflush against other accesses");
    ASM(mfence);
    ASM(bind, next_line);
    ASM(clflush, mem(line, 0));
    ASM(addq, line, CACHE_LINE);
    ASM(cmpq, line, end);
    ASM(jcc, CC_BELOW, next_line);
    ASM(mfence);
    ASM(bind, done);
    ASM(leaf_return);
}
