/* The two stubs that concern the processor itself: its features, and its caches. */
#include <stubscope/aarch64/shorthand.h>
#include <sys/auxv.h>

#include "stubgen/aarch64/features.h"

/* The lowest bits of fields. */
enum {
    ISAR0_AES = 4, /* 2 means pmull too */
    ISAR0_CRC32 = 16,
    ISAR0_ATOMIC = 20,
    CTR_INSTRUCTION_LINE = 0, /* the log2 of a line's 4-byte words */
    CTR_DATA_LINE = 16,
    CTR_NEEDS_NO_CLEANING = 28,
    CTR_NEEDS_NO_INVALIDATION = 29,
};

const struct cpu_feature stubgen_backend_features[] = {
    {"crc32", 0},
    {"pmull", A64_CRC32},
    {"lse", 0},
    {NULL, 0},
};

/* void (struct cpu_info *info). The kernel traps the read, and answers with what every core has.
 * Where it does not offer that, the read would be a SIGILL, so no feature is found. */
void stubgen_emit_cpu_info(struct masm *a) {
    ASM(enter);
    if (getauxval(AT_HWCAP) & HWCAP_CPUID) {
        ASM(mrs, x1, A64_ID_AA64ISAR0_EL1);
        ASM(str, x1, mem(arg0, 0));
    }
    ASM(leaf_return);
}

static uint64_t level(const struct cpu_info *info, int field) {
    return info->words[0] >> field & 15;
}

cpu_features stubgen_backend_decode_features(const struct cpu_info *info) {
    return (level(info, ISAR0_CRC32) >= 1 ? A64_CRC32 : 0) |
           (level(info, ISAR0_AES) >= 2 ? A64_PMULL : 0) |
           (level(info, ISAR0_ATOMIC) >= 2 ? A64_LSE : 0);
}

static const struct a64_gpr begin = {0}, end = {1}, line = {2};

/* Where cores differ, the kernel answers with the values that are safe on all. */
static uint64_t cache_type(int field, int bit_count) {
    uint64_t value;
    __asm__("mrs %0, ctr_el0" : "=r"(value));
    return value >> field & ((1U << bit_count) - 1);
}

static void maintain_each_line(struct masm *a, int line_field) {
    int64_t line_size = 4 << cache_type(line_field, 4);
    LABEL(next_line);
    ASM(and, line, begin, -line_size);
    ASM(bind, next_line);
    if (line_field == CTR_DATA_LINE)
        ASM(dc_cvau, line);
    else
        ASM(ic_ivau, line);
    ASM(add, line, line, line_size);
    ASM(cmp, line, end);
    ASM(bcond, CC_LO, next_line);
}

/* void (const void *begin, size_t size) */
void stubgen_emit_flush_icache(struct masm *a) {
    LABEL(done);
    ASM(enter);
    ASM(cbz, arg1, done);
    ASM(add, end, begin, arg1);
    if (!cache_type(CTR_NEEDS_NO_CLEANING, 1)) {
        ASM(comment, "write the data cache out to where instructions are fetched from");
        maintain_each_line(a, CTR_DATA_LINE);
    }
    ASM(dsb, A64_ISH);
    if (!cache_type(CTR_NEEDS_NO_INVALIDATION, 1)) {
        ASM(comment, "drop the old instructions from every core's cache");
        maintain_each_line(a, CTR_INSTRUCTION_LINE);
        ASM(dsb, A64_ISH);
    }
    ASM(isb);
    ASM(bind, done);
    ASM(leaf_return);
}
