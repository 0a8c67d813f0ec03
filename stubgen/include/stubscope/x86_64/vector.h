/* The table of SSE and AVX instructions: each row gives a mnemonic's class and its opcode. */
#pragma once

#include <stubscope/x86_64/vector_forms.h>

// clang-format off

/* (xmm, xmm/m) or (m, xmm): the opcodes of the load and of the store */
#define x64_movss(...)              X64_SSE_MOVE(X64_F3 | X64_0F | 0x10, 0x11, __VA_ARGS__)
#define x64_movsd(...)              X64_SSE_MOVE(X64_F2 | X64_0F | 0x10, 0x11, __VA_ARGS__)
#define x64_movups(...)             X64_SSE_MOVE(X64_0F | 0x10, 0x11, __VA_ARGS__)
#define x64_movupd(...)             X64_SSE_MOVE(X64_66 | X64_0F | 0x10, 0x11, __VA_ARGS__)
#define x64_movaps(...)             X64_SSE_MOVE(X64_0F | 0x28, 0x29, __VA_ARGS__)
#define x64_movapd(...)             X64_SSE_MOVE(X64_66 | X64_0F | 0x28, 0x29, __VA_ARGS__)
#define x64_movdqa(...)             X64_SSE_MOVE(X64_66 | X64_0F | 0x6f, 0x7f, __VA_ARGS__)
#define x64_movdqu(...)             X64_SSE_MOVE(X64_F3 | X64_0F | 0x6f, 0x7f, __VA_ARGS__)

/* (m, xmm) */
#define x64_movntdq(...)            X64_SSE_STORE(X64_66 | X64_0F | 0xe7, __VA_ARGS__)

/* (xmm, r) or (r, xmm): the bits of 32 or 64 */
#define x64_movdl(...)              X64_SSE_TRANSFER(X64_L | X64_66 | X64_0F, __VA_ARGS__)
#define x64_movdq(...)              X64_SSE_TRANSFER(X64_Q | X64_66 | X64_0F, __VA_ARGS__)

/* (xmm, xmm/m) */
#define x64_sqrtss(...)             X64_SSE(X64_F3 | X64_0F | 0x51, __VA_ARGS__)
#define x64_sqrtsd(...)             X64_SSE(X64_F2 | X64_0F | 0x51, __VA_ARGS__)
#define x64_sqrtps(...)             X64_SSE(X64_0F | 0x51, __VA_ARGS__)
#define x64_sqrtpd(...)             X64_SSE(X64_66 | X64_0F | 0x51, __VA_ARGS__)
#define x64_addss(...)              X64_SSE(X64_F3 | X64_0F | 0x58, __VA_ARGS__)
#define x64_addsd(...)              X64_SSE(X64_F2 | X64_0F | 0x58, __VA_ARGS__)
#define x64_addps(...)              X64_SSE(X64_0F | 0x58, __VA_ARGS__)
#define x64_addpd(...)              X64_SSE(X64_66 | X64_0F | 0x58, __VA_ARGS__)
#define x64_mulss(...)              X64_SSE(X64_F3 | X64_0F | 0x59, __VA_ARGS__)
#define x64_mulsd(...)              X64_SSE(X64_F2 | X64_0F | 0x59, __VA_ARGS__)
#define x64_mulps(...)              X64_SSE(X64_0F | 0x59, __VA_ARGS__)
#define x64_mulpd(...)              X64_SSE(X64_66 | X64_0F | 0x59, __VA_ARGS__)
#define x64_subss(...)              X64_SSE(X64_F3 | X64_0F | 0x5c, __VA_ARGS__)
#define x64_subsd(...)              X64_SSE(X64_F2 | X64_0F | 0x5c, __VA_ARGS__)
#define x64_subps(...)              X64_SSE(X64_0F | 0x5c, __VA_ARGS__)
#define x64_subpd(...)              X64_SSE(X64_66 | X64_0F | 0x5c, __VA_ARGS__)
#define x64_minss(...)              X64_SSE(X64_F3 | X64_0F | 0x5d, __VA_ARGS__)
#define x64_minsd(...)              X64_SSE(X64_F2 | X64_0F | 0x5d, __VA_ARGS__)
#define x64_minps(...)              X64_SSE(X64_0F | 0x5d, __VA_ARGS__)
#define x64_minpd(...)              X64_SSE(X64_66 | X64_0F | 0x5d, __VA_ARGS__)
#define x64_divss(...)              X64_SSE(X64_F3 | X64_0F | 0x5e, __VA_ARGS__)
#define x64_divsd(...)              X64_SSE(X64_F2 | X64_0F | 0x5e, __VA_ARGS__)
#define x64_divps(...)              X64_SSE(X64_0F | 0x5e, __VA_ARGS__)
#define x64_divpd(...)              X64_SSE(X64_66 | X64_0F | 0x5e, __VA_ARGS__)
#define x64_maxss(...)              X64_SSE(X64_F3 | X64_0F | 0x5f, __VA_ARGS__)
#define x64_maxsd(...)              X64_SSE(X64_F2 | X64_0F | 0x5f, __VA_ARGS__)
#define x64_maxps(...)              X64_SSE(X64_0F | 0x5f, __VA_ARGS__)
#define x64_maxpd(...)              X64_SSE(X64_66 | X64_0F | 0x5f, __VA_ARGS__)
#define x64_andps(...)              X64_SSE(X64_0F | 0x54, __VA_ARGS__)
#define x64_andpd(...)              X64_SSE(X64_66 | X64_0F | 0x54, __VA_ARGS__)
#define x64_andnps(...)             X64_SSE(X64_0F | 0x55, __VA_ARGS__)
#define x64_andnpd(...)             X64_SSE(X64_66 | X64_0F | 0x55, __VA_ARGS__)
#define x64_orps(...)               X64_SSE(X64_0F | 0x56, __VA_ARGS__)
#define x64_orpd(...)               X64_SSE(X64_66 | X64_0F | 0x56, __VA_ARGS__)
#define x64_xorps(...)              X64_SSE(X64_0F | 0x57, __VA_ARGS__)
#define x64_xorpd(...)              X64_SSE(X64_66 | X64_0F | 0x57, __VA_ARGS__)
#define x64_ucomiss(...)            X64_SSE(X64_0F | 0x2e, __VA_ARGS__)
#define x64_ucomisd(...)            X64_SSE(X64_66 | X64_0F | 0x2e, __VA_ARGS__)
#define x64_comiss(...)             X64_SSE(X64_0F | 0x2f, __VA_ARGS__)
#define x64_comisd(...)             X64_SSE(X64_66 | X64_0F | 0x2f, __VA_ARGS__)
#define x64_cvtss2sd(...)           X64_SSE(X64_F3 | X64_0F | 0x5a, __VA_ARGS__)
#define x64_cvtsd2ss(...)           X64_SSE(X64_F2 | X64_0F | 0x5a, __VA_ARGS__)
#define x64_cvtdq2ps(...)           X64_SSE(X64_0F | 0x5b, __VA_ARGS__)
#define x64_cvtdq2pd(...)           X64_SSE(X64_F3 | X64_0F | 0xe6, __VA_ARGS__)
#define x64_cvttps2dq(...)          X64_SSE(X64_F3 | X64_0F | 0x5b, __VA_ARGS__)
#define x64_cvttpd2dq(...)          X64_SSE(X64_66 | X64_0F | 0xe6, __VA_ARGS__)
#define x64_cvtps2pd(...)           X64_SSE(X64_0F | 0x5a, __VA_ARGS__)
#define x64_cvtpd2ps(...)           X64_SSE(X64_66 | X64_0F | 0x5a, __VA_ARGS__)
#define x64_cvtps2dq(...)           X64_SSE(X64_66 | X64_0F | 0x5b, __VA_ARGS__)
#define x64_cvtpd2dq(...)           X64_SSE(X64_F2 | X64_0F | 0xe6, __VA_ARGS__)
#define x64_unpcklps(...)           X64_SSE(X64_0F | 0x14, __VA_ARGS__)
#define x64_unpcklpd(...)           X64_SSE(X64_66 | X64_0F | 0x14, __VA_ARGS__)
#define x64_unpckhps(...)           X64_SSE(X64_0F | 0x15, __VA_ARGS__)
#define x64_unpckhpd(...)           X64_SSE(X64_66 | X64_0F | 0x15, __VA_ARGS__)
#define x64_pand(...)               X64_SSE(X64_66 | X64_0F | 0xdb, __VA_ARGS__)
#define x64_pandn(...)              X64_SSE(X64_66 | X64_0F | 0xdf, __VA_ARGS__)
#define x64_por(...)                X64_SSE(X64_66 | X64_0F | 0xeb, __VA_ARGS__)
#define x64_pxor(...)               X64_SSE(X64_66 | X64_0F | 0xef, __VA_ARGS__)
#define x64_paddb(...)              X64_SSE(X64_66 | X64_0F | 0xfc, __VA_ARGS__)
#define x64_paddw(...)              X64_SSE(X64_66 | X64_0F | 0xfd, __VA_ARGS__)
#define x64_paddd(...)              X64_SSE(X64_66 | X64_0F | 0xfe, __VA_ARGS__)
#define x64_paddq(...)              X64_SSE(X64_66 | X64_0F | 0xd4, __VA_ARGS__)
#define x64_psubb(...)              X64_SSE(X64_66 | X64_0F | 0xf8, __VA_ARGS__)
#define x64_psubw(...)              X64_SSE(X64_66 | X64_0F | 0xf9, __VA_ARGS__)
#define x64_psubd(...)              X64_SSE(X64_66 | X64_0F | 0xfa, __VA_ARGS__)
#define x64_psubq(...)              X64_SSE(X64_66 | X64_0F | 0xfb, __VA_ARGS__)
#define x64_paddsb(...)             X64_SSE(X64_66 | X64_0F | 0xec, __VA_ARGS__)
#define x64_paddsw(...)             X64_SSE(X64_66 | X64_0F | 0xed, __VA_ARGS__)
#define x64_paddusb(...)            X64_SSE(X64_66 | X64_0F | 0xdc, __VA_ARGS__)
#define x64_paddusw(...)            X64_SSE(X64_66 | X64_0F | 0xdd, __VA_ARGS__)
#define x64_psubsb(...)             X64_SSE(X64_66 | X64_0F | 0xe8, __VA_ARGS__)
#define x64_psubsw(...)             X64_SSE(X64_66 | X64_0F | 0xe9, __VA_ARGS__)
#define x64_psubusb(...)            X64_SSE(X64_66 | X64_0F | 0xd8, __VA_ARGS__)
#define x64_psubusw(...)            X64_SSE(X64_66 | X64_0F | 0xd9, __VA_ARGS__)
#define x64_pminub(...)             X64_SSE(X64_66 | X64_0F | 0xda, __VA_ARGS__)
#define x64_pmaxub(...)             X64_SSE(X64_66 | X64_0F | 0xde, __VA_ARGS__)
#define x64_pminsw(...)             X64_SSE(X64_66 | X64_0F | 0xea, __VA_ARGS__)
#define x64_pmaxsw(...)             X64_SSE(X64_66 | X64_0F | 0xee, __VA_ARGS__)
#define x64_pavgb(...)              X64_SSE(X64_66 | X64_0F | 0xe0, __VA_ARGS__)
#define x64_pavgw(...)              X64_SSE(X64_66 | X64_0F | 0xe3, __VA_ARGS__)
#define x64_psadbw(...)             X64_SSE(X64_66 | X64_0F | 0xf6, __VA_ARGS__)
#define x64_pmaddwd(...)            X64_SSE(X64_66 | X64_0F | 0xf5, __VA_ARGS__)
#define x64_pmulhw(...)             X64_SSE(X64_66 | X64_0F | 0xe5, __VA_ARGS__)
#define x64_pmulhuw(...)            X64_SSE(X64_66 | X64_0F | 0xe4, __VA_ARGS__)
#define x64_pmullw(...)             X64_SSE(X64_66 | X64_0F | 0xd5, __VA_ARGS__)
#define x64_pmuludq(...)            X64_SSE(X64_66 | X64_0F | 0xf4, __VA_ARGS__)
#define x64_pcmpeqb(...)            X64_SSE(X64_66 | X64_0F | 0x74, __VA_ARGS__)
#define x64_pcmpeqw(...)            X64_SSE(X64_66 | X64_0F | 0x75, __VA_ARGS__)
#define x64_pcmpeqd(...)            X64_SSE(X64_66 | X64_0F | 0x76, __VA_ARGS__)
#define x64_pcmpgtb(...)            X64_SSE(X64_66 | X64_0F | 0x64, __VA_ARGS__)
#define x64_pcmpgtw(...)            X64_SSE(X64_66 | X64_0F | 0x65, __VA_ARGS__)
#define x64_pcmpgtd(...)            X64_SSE(X64_66 | X64_0F | 0x66, __VA_ARGS__)
#define x64_punpcklbw(...)          X64_SSE(X64_66 | X64_0F | 0x60, __VA_ARGS__)
#define x64_punpcklwd(...)          X64_SSE(X64_66 | X64_0F | 0x61, __VA_ARGS__)
#define x64_punpckldq(...)          X64_SSE(X64_66 | X64_0F | 0x62, __VA_ARGS__)
#define x64_punpcklqdq(...)         X64_SSE(X64_66 | X64_0F | 0x6c, __VA_ARGS__)
#define x64_punpckhbw(...)          X64_SSE(X64_66 | X64_0F | 0x68, __VA_ARGS__)
#define x64_punpckhwd(...)          X64_SSE(X64_66 | X64_0F | 0x69, __VA_ARGS__)
#define x64_punpckhdq(...)          X64_SSE(X64_66 | X64_0F | 0x6a, __VA_ARGS__)
#define x64_punpckhqdq(...)         X64_SSE(X64_66 | X64_0F | 0x6d, __VA_ARGS__)
#define x64_packsswb(...)           X64_SSE(X64_66 | X64_0F | 0x63, __VA_ARGS__)
#define x64_packuswb(...)           X64_SSE(X64_66 | X64_0F | 0x67, __VA_ARGS__)
#define x64_packssdw(...)           X64_SSE(X64_66 | X64_0F | 0x6b, __VA_ARGS__)
#define x64_pshufb(...)             X64_SSE(X64_66 | X64_0F38 | 0x00, __VA_ARGS__)

/* (xmm, xmm/m, immediate) */
#define x64_pshufd(...)             X64_SSE_SELECT(X64_66 | X64_0F | 0x70, __VA_ARGS__)
#define x64_pshuflw(...)            X64_SSE_SELECT(X64_F2 | X64_0F | 0x70, __VA_ARGS__)
#define x64_pshufhw(...)            X64_SSE_SELECT(X64_F3 | X64_0F | 0x70, __VA_ARGS__)
#define x64_shufps(...)             X64_SSE_SELECT(X64_0F | 0xc6, __VA_ARGS__)
#define x64_shufpd(...)             X64_SSE_SELECT(X64_66 | X64_0F | 0xc6, __VA_ARGS__)
#define x64_cmpss(...)              X64_SSE_SELECT(X64_F3 | X64_0F | 0xc2, __VA_ARGS__)
#define x64_cmpsd(...)              X64_SSE_SELECT(X64_F2 | X64_0F | 0xc2, __VA_ARGS__)
#define x64_cmpps(...)              X64_SSE_SELECT(X64_0F | 0xc2, __VA_ARGS__)
#define x64_cmppd(...)              X64_SSE_SELECT(X64_66 | X64_0F | 0xc2, __VA_ARGS__)
#define x64_roundss(...)            X64_SSE_SELECT(X64_66 | X64_0F3A | 0x0a, __VA_ARGS__)
#define x64_roundsd(...)            X64_SSE_SELECT(X64_66 | X64_0F3A | 0x0b, __VA_ARGS__)
#define x64_pclmulqdq(...)          X64_SSE_SELECT(X64_66 | X64_0F3A | 0x44, __VA_ARGS__)

/* (xmm, immediate) */
#define x64_psrlw(...)              X64_SSE_SHIFT(X64_66 | X64_0F | X64_DIGIT(2) | 0x71, __VA_ARGS__)
#define x64_psraw(...)              X64_SSE_SHIFT(X64_66 | X64_0F | X64_DIGIT(4) | 0x71, __VA_ARGS__)
#define x64_psllw(...)              X64_SSE_SHIFT(X64_66 | X64_0F | X64_DIGIT(6) | 0x71, __VA_ARGS__)
#define x64_psrld(...)              X64_SSE_SHIFT(X64_66 | X64_0F | X64_DIGIT(2) | 0x72, __VA_ARGS__)
#define x64_psrad(...)              X64_SSE_SHIFT(X64_66 | X64_0F | X64_DIGIT(4) | 0x72, __VA_ARGS__)
#define x64_pslld(...)              X64_SSE_SHIFT(X64_66 | X64_0F | X64_DIGIT(6) | 0x72, __VA_ARGS__)
#define x64_psrlq(...)              X64_SSE_SHIFT(X64_66 | X64_0F | X64_DIGIT(2) | 0x73, __VA_ARGS__)
#define x64_psllq(...)              X64_SSE_SHIFT(X64_66 | X64_0F | X64_DIGIT(6) | 0x73, __VA_ARGS__)
#define x64_psrldq(...)             X64_SSE_SHIFT(X64_66 | X64_0F | X64_DIGIT(3) | 0x73, __VA_ARGS__)
#define x64_pslldq(...)             X64_SSE_SHIFT(X64_66 | X64_0F | X64_DIGIT(7) | 0x73, __VA_ARGS__)

/* (xmm, r/m) */
#define x64_cvtsi2ssl(...)          X64_SSE_FROM_INTEGER(X64_L | X64_F3 | X64_0F | 0x2a, __VA_ARGS__)
#define x64_cvtsi2ssq(...)          X64_SSE_FROM_INTEGER(X64_Q | X64_F3 | X64_0F | 0x2a, __VA_ARGS__)
#define x64_cvtsi2sdl(...)          X64_SSE_FROM_INTEGER(X64_L | X64_F2 | X64_0F | 0x2a, __VA_ARGS__)
#define x64_cvtsi2sdq(...)          X64_SSE_FROM_INTEGER(X64_Q | X64_F2 | X64_0F | 0x2a, __VA_ARGS__)

/* (r, xmm/m). Those with a second t truncate. */
#define x64_cvttss2sil(...)         X64_SSE_TO_INTEGER(X64_L | X64_F3 | X64_0F | 0x2c, __VA_ARGS__)
#define x64_cvttss2siq(...)         X64_SSE_TO_INTEGER(X64_Q | X64_F3 | X64_0F | 0x2c, __VA_ARGS__)
#define x64_cvttsd2sil(...)         X64_SSE_TO_INTEGER(X64_L | X64_F2 | X64_0F | 0x2c, __VA_ARGS__)
#define x64_cvttsd2siq(...)         X64_SSE_TO_INTEGER(X64_Q | X64_F2 | X64_0F | 0x2c, __VA_ARGS__)
#define x64_cvtss2sil(...)          X64_SSE_TO_INTEGER(X64_L | X64_F3 | X64_0F | 0x2d, __VA_ARGS__)
#define x64_cvtss2siq(...)          X64_SSE_TO_INTEGER(X64_Q | X64_F3 | X64_0F | 0x2d, __VA_ARGS__)
#define x64_cvtsd2sil(...)          X64_SSE_TO_INTEGER(X64_L | X64_F2 | X64_0F | 0x2d, __VA_ARGS__)
#define x64_cvtsd2siq(...)          X64_SSE_TO_INTEGER(X64_Q | X64_F2 | X64_0F | 0x2d, __VA_ARGS__)

/* (r, xmm) */
#define x64_pmovmskb(...)           X64_SSE_SIGNS(X64_66 | X64_0F | 0xd7, __VA_ARGS__)
#define x64_movmskps(...)           X64_SSE_SIGNS(X64_0F | 0x50, __VA_ARGS__)
#define x64_movmskpd(...)           X64_SSE_SIGNS(X64_66 | X64_0F | 0x50, __VA_ARGS__)

/* AVX, AVX2 and AVX-512. A v is an xmm, a ymm or a zmm, the same throughout an instruction. A
 * row's first word says whether it has a VEX form (registers to 15, no zmm), an EVEX form, or both. */

/* (v, v/m) or (m, v) */
#define x64_vmovdqa(...)            X64_AVX_MOVE(VEX, X64_66 | X64_0F, __VA_ARGS__)
#define x64_vmovdqu(...)            X64_AVX_MOVE(VEX, X64_F3 | X64_0F, __VA_ARGS__)
#define x64_vmovdqa64(...)          X64_AVX_MOVE(EVEX, X64_Q | X64_66 | X64_0F, __VA_ARGS__)
#define x64_vmovdqu8(...)           X64_AVX_MOVE(EVEX, X64_F2 | X64_0F, __VA_ARGS__)
#define x64_vmovdqu16(...)          X64_AVX_MOVE(EVEX, X64_Q | X64_F2 | X64_0F, __VA_ARGS__)
#define x64_vmovdqu32(...)          X64_AVX_MOVE(EVEX, X64_F3 | X64_0F, __VA_ARGS__)
#define x64_vmovdqu64(...)          X64_AVX_MOVE(EVEX, X64_Q | X64_F3 | X64_0F, __VA_ARGS__)

/* (v, mask, v/m), which zeroes the other elements, or (m, mask, v), which leaves them */
#define x64_vmovdqu8_masked(...)    X64_AVX_MASKED_MOVE(EVEX, X64_F2 | X64_0F, __VA_ARGS__)
#define x64_vmovdqu16_masked(...)   X64_AVX_MASKED_MOVE(EVEX, X64_Q | X64_F2 | X64_0F, __VA_ARGS__)
#define x64_vmovdqu32_masked(...)   X64_AVX_MASKED_MOVE(EVEX, X64_F3 | X64_0F, __VA_ARGS__)
#define x64_vmovdqu64_masked(...)   X64_AVX_MASKED_MOVE(EVEX, X64_Q | X64_F3 | X64_0F, __VA_ARGS__)

/* (m, v) */
#define x64_vmovntdq(...)           X64_AVX_STORE(BOTH, X64_66 | X64_0F | 0xe7, __VA_ARGS__)

/* (xmm, r) or (r, xmm) */
#define x64_vmovd(...)              X64_AVX_TRANSFER(X64_L | X64_66 | X64_0F, __VA_ARGS__)
#define x64_vmovq(...)              X64_AVX_TRANSFER(X64_Q | X64_66 | X64_0F, __VA_ARGS__)

/* (v, v, v/m) */
#define x64_vpand(...)              X64_AVX(VEX, X64_66 | X64_0F | 0xdb, __VA_ARGS__)
#define x64_vpor(...)               X64_AVX(VEX, X64_66 | X64_0F | 0xeb, __VA_ARGS__)
#define x64_vpxor(...)              X64_AVX(VEX, X64_66 | X64_0F | 0xef, __VA_ARGS__)
#define x64_vpandq(...)             X64_AVX(EVEX, X64_Q | X64_66 | X64_0F | 0xdb, __VA_ARGS__)
#define x64_vporq(...)              X64_AVX(EVEX, X64_Q | X64_66 | X64_0F | 0xeb, __VA_ARGS__)
#define x64_vpxorq(...)             X64_AVX(EVEX, X64_Q | X64_66 | X64_0F | 0xef, __VA_ARGS__)
#define x64_vpaddd(...)             X64_AVX(BOTH, X64_66 | X64_0F | 0xfe, __VA_ARGS__)
#define x64_vpaddq(...)             X64_AVX(BOTH, X64_EVEX_Q | X64_66 | X64_0F | 0xd4, __VA_ARGS__)
#define x64_vpshufb(...)            X64_AVX(BOTH, X64_66 | X64_0F38 | 0x00, __VA_ARGS__)

/* (v, v, v/m, immediate) */
#define x64_vpclmulqdq(...)         X64_AVX_SELECT(BOTH, X64_66 | X64_0F3A | 0x44, __VA_ARGS__)
#define x64_vpternlogq(...)         X64_AVX_SELECT(EVEX, X64_Q | X64_66 | X64_0F3A | 0x25, __VA_ARGS__)
#define x64_vgf2p8affineqb(...)     X64_AVX_SELECT(BOTH, X64_Q | X64_66 | X64_0F3A | 0xce, __VA_ARGS__)

/* (v, xmm/m) */
#define x64_vpbroadcastb(...)       X64_AVX_BROADCAST(BOTH, X64_READS(0) | X64_66 | X64_0F38 | 0x78, __VA_ARGS__)
#define x64_vpbroadcastw(...)       X64_AVX_BROADCAST(BOTH, X64_READS(1) | X64_66 | X64_0F38 | 0x79, __VA_ARGS__)
#define x64_vpbroadcastd(...)       X64_AVX_BROADCAST(BOTH, X64_READS(2) | X64_66 | X64_0F38 | 0x58, __VA_ARGS__)
#define x64_vpbroadcastq(...)       X64_AVX_BROADCAST(BOTH, X64_READS(3) | X64_EVEX_Q | X64_66 | X64_0F38 | 0x59, __VA_ARGS__)

/* (the register kind named, m) */
#define x64_vbroadcasti128(...)     X64_AVX_BROADCAST_LANE(ymm, X64_VEX | X64_66 | X64_0F38 | 0x5a, __VA_ARGS__)
#define x64_vbroadcasti32x4(...)    X64_AVX_BROADCAST_LANE(zmm, X64_EVEX | X64_READS(4) | X64_66 | X64_0F38 | 0x5a, __VA_ARGS__)

/* (the first kind named or m, the second kind, lane) */
#define x64_vextracti128(...)       X64_AVX_EXTRACT(xmm, ymm, 2, X64_VEX | X64_66 | X64_0F3A | 0x39, __VA_ARGS__)
#define x64_vextracti32x4(...)      X64_AVX_EXTRACT(xmm, zmm, 4, X64_EVEX | X64_READS(4) | X64_66 | X64_0F3A | 0x39, __VA_ARGS__)
#define x64_vextracti64x4(...)      X64_AVX_EXTRACT(ymm, zmm, 2, X64_EVEX | X64_READS(5) | X64_Q | X64_66 | X64_0F3A | 0x3b, __VA_ARGS__)

/* (mask, r) */
#define x64_kmovd(...)              X64_MASK_LOAD(X64_L | X64_F2 | X64_0F | 0x92, __VA_ARGS__)
#define x64_kmovq(...)              X64_MASK_LOAD(X64_Q | X64_F2 | X64_0F | 0x92, __VA_ARGS__)

/* No operands */
#define x64_vzeroupper(...)         X64_FIXED("\xc5\xf8\x77", __VA_ARGS__)
// clang-format on
