/* The table of integer instructions: each row gives a mnemonic's class and its opcode. A mnemonic
 * with a w added works on 32 bits. */
#pragma once

#include <stubscope/aarch64/integer_forms.h>

// clang-format off

/* (rd, rn, register | shifted | extended | immediate) */
#define a64_add(...)            A64_ADD(A64_X | 0x0b000000, __VA_ARGS__)
#define a64_addw(...)           A64_ADD(A64_W | 0x0b000000, __VA_ARGS__)
#define a64_adds(...)           A64_ADD(A64_X | 0x2b000000, __VA_ARGS__)
#define a64_addsw(...)          A64_ADD(A64_W | 0x2b000000, __VA_ARGS__)
#define a64_sub(...)            A64_ADD(A64_X | 0x4b000000, __VA_ARGS__)
#define a64_subw(...)           A64_ADD(A64_W | 0x4b000000, __VA_ARGS__)
#define a64_subs(...)           A64_ADD(A64_X | 0x6b000000, __VA_ARGS__)
#define a64_subsw(...)          A64_ADD(A64_W | 0x6b000000, __VA_ARGS__)

/* The same without rd */
#define a64_cmn(...)            A64_COMPARE(A64_X | 0x2b000000, __VA_ARGS__)
#define a64_cmnw(...)           A64_COMPARE(A64_W | 0x2b000000, __VA_ARGS__)
#define a64_cmp(...)            A64_COMPARE(A64_X | 0x6b000000, __VA_ARGS__)
#define a64_cmpw(...)           A64_COMPARE(A64_W | 0x6b000000, __VA_ARGS__)

/* (rd, rn, register | shifted | bit mask) */
#define a64_and(...)            A64_LOGIC(A64_X | 0x0a000000, __VA_ARGS__)
#define a64_andw(...)           A64_LOGIC(A64_W | 0x0a000000, __VA_ARGS__)
#define a64_orr(...)            A64_LOGIC(A64_X | 0x2a000000, __VA_ARGS__)
#define a64_orrw(...)           A64_LOGIC(A64_W | 0x2a000000, __VA_ARGS__)
#define a64_eor(...)            A64_LOGIC(A64_X | 0x4a000000, __VA_ARGS__)
#define a64_eorw(...)           A64_LOGIC(A64_W | 0x4a000000, __VA_ARGS__)
#define a64_ands(...)           A64_LOGIC(A64_X | 0x6a000000, __VA_ARGS__)
#define a64_andsw(...)          A64_LOGIC(A64_W | 0x6a000000, __VA_ARGS__)

/* The same without rd */
#define a64_tst(...)            A64_TEST(A64_X | 0x6a000000, __VA_ARGS__)
#define a64_tstw(...)           A64_TEST(A64_W | 0x6a000000, __VA_ARGS__)

/* (rd, rn, register | shifted) */
#define a64_bic(...)            A64_LOGIC_NOT(A64_X | 0x0a200000, __VA_ARGS__)
#define a64_bicw(...)           A64_LOGIC_NOT(A64_W | 0x0a200000, __VA_ARGS__)
#define a64_orn(...)            A64_LOGIC_NOT(A64_X | 0x2a200000, __VA_ARGS__)
#define a64_ornw(...)           A64_LOGIC_NOT(A64_W | 0x2a200000, __VA_ARGS__)
#define a64_eon(...)            A64_LOGIC_NOT(A64_X | 0x4a200000, __VA_ARGS__)
#define a64_eonw(...)           A64_LOGIC_NOT(A64_W | 0x4a200000, __VA_ARGS__)
#define a64_bics(...)           A64_LOGIC_NOT(A64_X | 0x6a200000, __VA_ARGS__)
#define a64_bicsw(...)          A64_LOGIC_NOT(A64_W | 0x6a200000, __VA_ARGS__)

/* (rd, register | shifted) */
#define a64_neg(...)            A64_NEGATE(A64_X | 0x4b000000, __VA_ARGS__)
#define a64_negw(...)           A64_NEGATE(A64_W | 0x4b000000, __VA_ARGS__)
#define a64_negs(...)           A64_NEGATE(A64_X | 0x6b000000, __VA_ARGS__)
#define a64_negsw(...)          A64_NEGATE(A64_W | 0x6b000000, __VA_ARGS__)
#define a64_mvn(...)            A64_NOT(A64_X | 0x2a200000, __VA_ARGS__)
#define a64_mvnw(...)           A64_NOT(A64_W | 0x2a200000, __VA_ARGS__)

/* (rd, rn) */
#define a64_mov(...)            A64_MOVE(A64_X | 0x2a000000, __VA_ARGS__)
#define a64_movw(...)           A64_MOVE(A64_W | 0x2a000000, __VA_ARGS__)
#define a64_rbit(...)           A64_RR(A64_X | 0x5ac00000, __VA_ARGS__)
#define a64_rbitw(...)          A64_RR(A64_W | 0x5ac00000, __VA_ARGS__)
#define a64_rev16(...)          A64_RR(A64_X | 0x5ac00400, __VA_ARGS__)
#define a64_rev16w(...)         A64_RR(A64_W | 0x5ac00400, __VA_ARGS__)
#define a64_clz(...)            A64_RR(A64_X | 0x5ac01000, __VA_ARGS__)
#define a64_clzw(...)           A64_RR(A64_W | 0x5ac01000, __VA_ARGS__)
#define a64_cls(...)            A64_RR(A64_X | 0x5ac01400, __VA_ARGS__)
#define a64_clsw(...)           A64_RR(A64_W | 0x5ac01400, __VA_ARGS__)
#define a64_rev(...)            A64_RR(0xdac00c00, __VA_ARGS__)
#define a64_revw(...)           A64_RR(0x5ac00800, __VA_ARGS__)
#define a64_rev32(...)          A64_RR(0xdac00800, __VA_ARGS__)
#define a64_sxtb(...)           A64_RR(0x93401c00, __VA_ARGS__)
#define a64_sxtbw(...)          A64_RR(0x13001c00, __VA_ARGS__)
#define a64_sxth(...)           A64_RR(0x93403c00, __VA_ARGS__)
#define a64_sxthw(...)          A64_RR(0x13003c00, __VA_ARGS__)
#define a64_sxtw(...)           A64_RR(0x93407c00, __VA_ARGS__)
#define a64_uxtb(...)           A64_RR(0x53001c00, __VA_ARGS__)
#define a64_uxth(...)           A64_RR(0x53003c00, __VA_ARGS__)

/* (rd, 16 bits, shift) */
#define a64_movn(...)           A64_WIDE(A64_X | 0x12800000, __VA_ARGS__)
#define a64_movnw(...)          A64_WIDE(A64_W | 0x12800000, __VA_ARGS__)
#define a64_movz(...)           A64_WIDE(A64_X | 0x52800000, __VA_ARGS__)
#define a64_movzw(...)          A64_WIDE(A64_W | 0x52800000, __VA_ARGS__)
#define a64_movk(...)           A64_WIDE(A64_X | 0x72800000, __VA_ARGS__)
#define a64_movkw(...)          A64_WIDE(A64_W | 0x72800000, __VA_ARGS__)

/* (rd, rn, register | amount) */
#define a64_lsl(...)            A64_SHIFT(A64_X | 0x1ac02000, __VA_ARGS__)
#define a64_lslw(...)           A64_SHIFT(A64_W | 0x1ac02000, __VA_ARGS__)
#define a64_lsr(...)            A64_SHIFT(A64_X | 0x1ac02400, __VA_ARGS__)
#define a64_lsrw(...)           A64_SHIFT(A64_W | 0x1ac02400, __VA_ARGS__)
#define a64_asr(...)            A64_SHIFT(A64_X | 0x1ac02800, __VA_ARGS__)
#define a64_asrw(...)           A64_SHIFT(A64_W | 0x1ac02800, __VA_ARGS__)
#define a64_ror(...)            A64_SHIFT(A64_X | 0x1ac02c00, __VA_ARGS__)
#define a64_rorw(...)           A64_SHIFT(A64_W | 0x1ac02c00, __VA_ARGS__)

/* (rd, rn, rm) */
#define a64_adc(...)            A64_RRR(A64_X | 0x1a000000, __VA_ARGS__)
#define a64_adcw(...)           A64_RRR(A64_W | 0x1a000000, __VA_ARGS__)
#define a64_adcs(...)           A64_RRR(A64_X | 0x3a000000, __VA_ARGS__)
#define a64_adcsw(...)          A64_RRR(A64_W | 0x3a000000, __VA_ARGS__)
#define a64_sbc(...)            A64_RRR(A64_X | 0x5a000000, __VA_ARGS__)
#define a64_sbcw(...)           A64_RRR(A64_W | 0x5a000000, __VA_ARGS__)
#define a64_sbcs(...)           A64_RRR(A64_X | 0x7a000000, __VA_ARGS__)
#define a64_sbcsw(...)          A64_RRR(A64_W | 0x7a000000, __VA_ARGS__)
#define a64_udiv(...)           A64_RRR(A64_X | 0x1ac00800, __VA_ARGS__)
#define a64_udivw(...)          A64_RRR(A64_W | 0x1ac00800, __VA_ARGS__)
#define a64_sdiv(...)           A64_RRR(A64_X | 0x1ac00c00, __VA_ARGS__)
#define a64_sdivw(...)          A64_RRR(A64_W | 0x1ac00c00, __VA_ARGS__)
#define a64_mul(...)            A64_RRR(A64_X | 0x1b007c00, __VA_ARGS__)
#define a64_mulw(...)           A64_RRR(A64_W | 0x1b007c00, __VA_ARGS__)
#define a64_mneg(...)           A64_RRR(A64_X | 0x1b00fc00, __VA_ARGS__)
#define a64_mnegw(...)          A64_RRR(A64_W | 0x1b00fc00, __VA_ARGS__)
#define a64_smull(...)          A64_RRR(0x9b207c00, __VA_ARGS__)
#define a64_umull(...)          A64_RRR(0x9ba07c00, __VA_ARGS__)
#define a64_smulh(...)          A64_RRR(0x9b407c00, __VA_ARGS__)
#define a64_umulh(...)          A64_RRR(0x9bc07c00, __VA_ARGS__)
#define a64_crc32b(...)         A64_RRR(0x1ac04000, __VA_ARGS__)
#define a64_crc32h(...)         A64_RRR(0x1ac04400, __VA_ARGS__)
#define a64_crc32w(...)         A64_RRR(0x1ac04800, __VA_ARGS__)
#define a64_crc32x(...)         A64_RRR(0x9ac04c00, __VA_ARGS__)
#define a64_crc32cb(...)        A64_RRR(0x1ac05000, __VA_ARGS__)
#define a64_crc32ch(...)        A64_RRR(0x1ac05400, __VA_ARGS__)
#define a64_crc32cw(...)        A64_RRR(0x1ac05800, __VA_ARGS__)
#define a64_crc32cx(...)        A64_RRR(0x9ac05c00, __VA_ARGS__)

/* (rd, rn, rm, addend) */
#define a64_madd(...)           A64_RRRR(A64_X | 0x1b000000, __VA_ARGS__)
#define a64_maddw(...)          A64_RRRR(A64_W | 0x1b000000, __VA_ARGS__)
#define a64_msub(...)           A64_RRRR(A64_X | 0x1b008000, __VA_ARGS__)
#define a64_msubw(...)          A64_RRRR(A64_W | 0x1b008000, __VA_ARGS__)
#define a64_smaddl(...)         A64_RRRR(0x9b200000, __VA_ARGS__)
#define a64_smsubl(...)         A64_RRRR(0x9b208000, __VA_ARGS__)
#define a64_umaddl(...)         A64_RRRR(0x9ba00000, __VA_ARGS__)
#define a64_umsubl(...)         A64_RRRR(0x9ba08000, __VA_ARGS__)

/* (rd, rn, lowest bit, bit count) */
#define a64_sbfx(...)           A64_EXTRACT(A64_X | 0x13000000, __VA_ARGS__)
#define a64_sbfxw(...)          A64_EXTRACT(A64_W | 0x13000000, __VA_ARGS__)
#define a64_bfxil(...)          A64_EXTRACT(A64_X | 0x33000000, __VA_ARGS__)
#define a64_bfxilw(...)         A64_EXTRACT(A64_W | 0x33000000, __VA_ARGS__)
#define a64_ubfx(...)           A64_EXTRACT(A64_X | 0x53000000, __VA_ARGS__)
#define a64_ubfxw(...)          A64_EXTRACT(A64_W | 0x53000000, __VA_ARGS__)
#define a64_sbfiz(...)          A64_INSERT(A64_X | 0x13000000, __VA_ARGS__)
#define a64_sbfizw(...)         A64_INSERT(A64_W | 0x13000000, __VA_ARGS__)
#define a64_bfi(...)            A64_INSERT(A64_X | 0x33000000, __VA_ARGS__)
#define a64_bfiw(...)           A64_INSERT(A64_W | 0x33000000, __VA_ARGS__)
#define a64_ubfiz(...)          A64_INSERT(A64_X | 0x53000000, __VA_ARGS__)
#define a64_ubfizw(...)         A64_INSERT(A64_W | 0x53000000, __VA_ARGS__)

/* (rd, high, low, lowest bit) */
#define a64_extr(...)           A64_FUNNEL(A64_X | 0x13800000, __VA_ARGS__)
#define a64_extrw(...)          A64_FUNNEL(A64_W | 0x13800000, __VA_ARGS__)

/* (rd, rn, rm, condition) */
#define a64_csel(...)           A64_SELECT(A64_X | 0x1a800000, __VA_ARGS__)
#define a64_cselw(...)          A64_SELECT(A64_W | 0x1a800000, __VA_ARGS__)
#define a64_csinc(...)          A64_SELECT(A64_X | 0x1a800400, __VA_ARGS__)
#define a64_csincw(...)         A64_SELECT(A64_W | 0x1a800400, __VA_ARGS__)
#define a64_csinv(...)          A64_SELECT(A64_X | 0x5a800000, __VA_ARGS__)
#define a64_csinvw(...)         A64_SELECT(A64_W | 0x5a800000, __VA_ARGS__)
#define a64_csneg(...)          A64_SELECT(A64_X | 0x5a800400, __VA_ARGS__)
#define a64_csnegw(...)         A64_SELECT(A64_W | 0x5a800400, __VA_ARGS__)

/* (rd, rn, condition) */
#define a64_cinc(...)           A64_CHANGE_IF(A64_X | 0x1a800400, __VA_ARGS__)
#define a64_cincw(...)          A64_CHANGE_IF(A64_W | 0x1a800400, __VA_ARGS__)
#define a64_cinv(...)           A64_CHANGE_IF(A64_X | 0x5a800000, __VA_ARGS__)
#define a64_cinvw(...)          A64_CHANGE_IF(A64_W | 0x5a800000, __VA_ARGS__)
#define a64_cneg(...)           A64_CHANGE_IF(A64_X | 0x5a800400, __VA_ARGS__)
#define a64_cnegw(...)          A64_CHANGE_IF(A64_W | 0x5a800400, __VA_ARGS__)

/* (rd, condition) */
#define a64_cset(...)           A64_SET_IF(A64_X | 0x1a800400, __VA_ARGS__)
#define a64_csetw(...)          A64_SET_IF(A64_W | 0x1a800400, __VA_ARGS__)
#define a64_csetm(...)          A64_SET_IF(A64_X | 0x5a800000, __VA_ARGS__)
#define a64_csetmw(...)         A64_SET_IF(A64_W | 0x5a800000, __VA_ARGS__)

/* (rn, register | 5 bits, the flags if the condition fails, condition) */
#define a64_ccmn(...)           A64_COMPARE_IF(A64_X | 0x3a400000, __VA_ARGS__)
#define a64_ccmnw(...)          A64_COMPARE_IF(A64_W | 0x3a400000, __VA_ARGS__)
#define a64_ccmp(...)           A64_COMPARE_IF(A64_X | 0x7a400000, __VA_ARGS__)
#define a64_ccmpw(...)          A64_COMPARE_IF(A64_W | 0x7a400000, __VA_ARGS__)

// clang-format on
