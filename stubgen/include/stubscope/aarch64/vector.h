/* The table of floating-point and NEON instructions. */
#pragma once

#include <stubscope/aarch64/vector_forms.h>

// clang-format off

/* (vd, vn). A scalar's mnemonic ends in s or d, for float or double. */
#define a64_fmovs(...)          A64_FLOAT_2(0x1e204000, __VA_ARGS__)
#define a64_fmovd(...)          A64_FLOAT_2(0x1e604000, __VA_ARGS__)
#define a64_fabss(...)          A64_FLOAT_2(0x1e20c000, __VA_ARGS__)
#define a64_fabsd(...)          A64_FLOAT_2(0x1e60c000, __VA_ARGS__)
#define a64_fnegs(...)          A64_FLOAT_2(0x1e214000, __VA_ARGS__)
#define a64_fnegd(...)          A64_FLOAT_2(0x1e614000, __VA_ARGS__)
#define a64_fsqrts(...)         A64_FLOAT_2(0x1e21c000, __VA_ARGS__)
#define a64_fsqrtd(...)         A64_FLOAT_2(0x1e61c000, __VA_ARGS__)
#define a64_frintns(...)        A64_FLOAT_2(0x1e244000, __VA_ARGS__)
#define a64_frintnd(...)        A64_FLOAT_2(0x1e644000, __VA_ARGS__)
#define a64_frintps(...)        A64_FLOAT_2(0x1e24c000, __VA_ARGS__)
#define a64_frintpd(...)        A64_FLOAT_2(0x1e64c000, __VA_ARGS__)
#define a64_frintms(...)        A64_FLOAT_2(0x1e254000, __VA_ARGS__)
#define a64_frintmd(...)        A64_FLOAT_2(0x1e654000, __VA_ARGS__)
#define a64_frintzs(...)        A64_FLOAT_2(0x1e25c000, __VA_ARGS__)
#define a64_frintzd(...)        A64_FLOAT_2(0x1e65c000, __VA_ARGS__)

/* (vd, vn, vm) */
#define a64_fmuls(...)          A64_FLOAT_3(0x1e200800, __VA_ARGS__)
#define a64_fmuld(...)          A64_FLOAT_3(0x1e600800, __VA_ARGS__)
#define a64_fdivs(...)          A64_FLOAT_3(0x1e201800, __VA_ARGS__)
#define a64_fdivd(...)          A64_FLOAT_3(0x1e601800, __VA_ARGS__)
#define a64_fadds(...)          A64_FLOAT_3(0x1e202800, __VA_ARGS__)
#define a64_faddd(...)          A64_FLOAT_3(0x1e602800, __VA_ARGS__)
#define a64_fsubs(...)          A64_FLOAT_3(0x1e203800, __VA_ARGS__)
#define a64_fsubd(...)          A64_FLOAT_3(0x1e603800, __VA_ARGS__)
#define a64_fmaxs(...)          A64_FLOAT_3(0x1e204800, __VA_ARGS__)
#define a64_fmaxd(...)          A64_FLOAT_3(0x1e604800, __VA_ARGS__)
#define a64_fmins(...)          A64_FLOAT_3(0x1e205800, __VA_ARGS__)
#define a64_fmind(...)          A64_FLOAT_3(0x1e605800, __VA_ARGS__)

/* (vd, vn, vm, addend) */
#define a64_fmadds(...)         A64_FLOAT_4(0x1f000000, __VA_ARGS__)
#define a64_fmaddd(...)         A64_FLOAT_4(0x1f400000, __VA_ARGS__)
#define a64_fmsubs(...)         A64_FLOAT_4(0x1f008000, __VA_ARGS__)
#define a64_fmsubd(...)         A64_FLOAT_4(0x1f408000, __VA_ARGS__)

/* (vn, vm) */
#define a64_fcmps(...)          A64_FLOAT_COMPARE(0x1e202000, __VA_ARGS__)
#define a64_fcmpd(...)          A64_FLOAT_COMPARE(0x1e602000, __VA_ARGS__)

/* (vd, vn, vm, condition) */
#define a64_fcsels(...)         A64_FLOAT_SELECT(0x1e200c00, __VA_ARGS__)
#define a64_fcseld(...)         A64_FLOAT_SELECT(0x1e600c00, __VA_ARGS__)

/* (to, from), with the widths of both in the name */
#define a64_fcvt_ds(...)        A64_FLOAT_2(0x1e22c000, __VA_ARGS__)
#define a64_fcvt_sd(...)        A64_FLOAT_2(0x1e624000, __VA_ARGS__)
#define a64_fmov_sw(...)        A64_FROM_INTEGER(0x1e270000, __VA_ARGS__)
#define a64_fmov_dx(...)        A64_FROM_INTEGER(0x9e670000, __VA_ARGS__)
#define a64_scvtf_sw(...)       A64_FROM_INTEGER(0x1e220000, __VA_ARGS__)
#define a64_scvtf_sx(...)       A64_FROM_INTEGER(0x9e220000, __VA_ARGS__)
#define a64_scvtf_dw(...)       A64_FROM_INTEGER(0x1e620000, __VA_ARGS__)
#define a64_scvtf_dx(...)       A64_FROM_INTEGER(0x9e620000, __VA_ARGS__)
#define a64_ucvtf_sw(...)       A64_FROM_INTEGER(0x1e230000, __VA_ARGS__)
#define a64_ucvtf_sx(...)       A64_FROM_INTEGER(0x9e230000, __VA_ARGS__)
#define a64_ucvtf_dw(...)       A64_FROM_INTEGER(0x1e630000, __VA_ARGS__)
#define a64_ucvtf_dx(...)       A64_FROM_INTEGER(0x9e630000, __VA_ARGS__)
#define a64_fmov_ws(...)        A64_TO_INTEGER(0x1e260000, __VA_ARGS__)
#define a64_fmov_xd(...)        A64_TO_INTEGER(0x9e660000, __VA_ARGS__)
#define a64_fcvtzs_ws(...)      A64_TO_INTEGER(0x1e380000, __VA_ARGS__)
#define a64_fcvtzs_xs(...)      A64_TO_INTEGER(0x9e380000, __VA_ARGS__)
#define a64_fcvtzs_wd(...)      A64_TO_INTEGER(0x1e780000, __VA_ARGS__)
#define a64_fcvtzs_xd(...)      A64_TO_INTEGER(0x9e780000, __VA_ARGS__)
#define a64_fcvtzu_ws(...)      A64_TO_INTEGER(0x1e390000, __VA_ARGS__)
#define a64_fcvtzu_xs(...)      A64_TO_INTEGER(0x9e390000, __VA_ARGS__)
#define a64_fcvtzu_wd(...)      A64_TO_INTEGER(0x1e790000, __VA_ARGS__)
#define a64_fcvtzu_xd(...)      A64_TO_INTEGER(0x9e790000, __VA_ARGS__)

/* NEON mnemonics begin with v. (lanes, vd, vn, vm) */
#define a64_vand(...)           A64_LANES_3(A64_B, 0x0e201c00, __VA_ARGS__)
#define a64_vbic(...)           A64_LANES_3(A64_B, 0x0e601c00, __VA_ARGS__)
#define a64_vorr(...)           A64_LANES_3(A64_B, 0x0ea01c00, __VA_ARGS__)
#define a64_vorn(...)           A64_LANES_3(A64_B, 0x0ee01c00, __VA_ARGS__)
#define a64_veor(...)           A64_LANES_3(A64_B, 0x2e201c00, __VA_ARGS__)
#define a64_vbsl(...)           A64_LANES_3(A64_B, 0x2e601c00, __VA_ARGS__)
#define a64_vbit(...)           A64_LANES_3(A64_B, 0x2ea01c00, __VA_ARGS__)
#define a64_vbif(...)           A64_LANES_3(A64_B, 0x2ee01c00, __VA_ARGS__)
#define a64_vtbl(...)           A64_LANES_3(A64_B, 0x0e000000, __VA_ARGS__)
#define a64_vadd(...)           A64_LANES_3(A64_BHSD, 0x0e208400, __VA_ARGS__)
#define a64_vsub(...)           A64_LANES_3(A64_BHSD, 0x2e208400, __VA_ARGS__)
#define a64_vaddp(...)          A64_LANES_3(A64_BHSD, 0x0e20bc00, __VA_ARGS__)
#define a64_vcmeq(...)          A64_LANES_3(A64_BHSD, 0x2e208c00, __VA_ARGS__)
#define a64_vcmgt(...)          A64_LANES_3(A64_BHSD, 0x0e203400, __VA_ARGS__)
#define a64_vcmge(...)          A64_LANES_3(A64_BHSD, 0x0e203c00, __VA_ARGS__)
#define a64_vcmhi(...)          A64_LANES_3(A64_BHSD, 0x2e203400, __VA_ARGS__)
#define a64_vcmhs(...)          A64_LANES_3(A64_BHSD, 0x2e203c00, __VA_ARGS__)
#define a64_vcmtst(...)         A64_LANES_3(A64_BHSD, 0x0e208c00, __VA_ARGS__)
#define a64_vsshl(...)          A64_LANES_3(A64_BHSD, 0x0e204400, __VA_ARGS__)
#define a64_vushl(...)          A64_LANES_3(A64_BHSD, 0x2e204400, __VA_ARGS__)
#define a64_vzip1(...)          A64_LANES_3(A64_BHSD, 0x0e003800, __VA_ARGS__)
#define a64_vzip2(...)          A64_LANES_3(A64_BHSD, 0x0e007800, __VA_ARGS__)
#define a64_vuzp1(...)          A64_LANES_3(A64_BHSD, 0x0e001800, __VA_ARGS__)
#define a64_vuzp2(...)          A64_LANES_3(A64_BHSD, 0x0e005800, __VA_ARGS__)
#define a64_vtrn1(...)          A64_LANES_3(A64_BHSD, 0x0e002800, __VA_ARGS__)
#define a64_vtrn2(...)          A64_LANES_3(A64_BHSD, 0x0e006800, __VA_ARGS__)
#define a64_vmul(...)           A64_LANES_3(A64_BHS, 0x0e209c00, __VA_ARGS__)
#define a64_vmla(...)           A64_LANES_3(A64_BHS, 0x0e209400, __VA_ARGS__)
#define a64_vsmax(...)          A64_LANES_3(A64_BHS, 0x0e206400, __VA_ARGS__)
#define a64_vsmin(...)          A64_LANES_3(A64_BHS, 0x0e206c00, __VA_ARGS__)
#define a64_vumax(...)          A64_LANES_3(A64_BHS, 0x2e206400, __VA_ARGS__)
#define a64_vumin(...)          A64_LANES_3(A64_BHS, 0x2e206c00, __VA_ARGS__)
#define a64_vumaxp(...)         A64_LANES_3(A64_BHS, 0x2e20a400, __VA_ARGS__)
#define a64_vuminp(...)         A64_LANES_3(A64_BHS, 0x2e20ac00, __VA_ARGS__)
#define a64_vfadd(...)          A64_LANES_3(A64_SD, 0x0e20d400, __VA_ARGS__)
#define a64_vfsub(...)          A64_LANES_3(A64_SD, 0x0ea0d400, __VA_ARGS__)
#define a64_vfmul(...)          A64_LANES_3(A64_SD, 0x2e20dc00, __VA_ARGS__)
#define a64_vfdiv(...)          A64_LANES_3(A64_SD, 0x2e20fc00, __VA_ARGS__)
#define a64_vfmla(...)          A64_LANES_3(A64_SD, 0x0e20cc00, __VA_ARGS__)
#define a64_vfmax(...)          A64_LANES_3(A64_SD, 0x0e20f400, __VA_ARGS__)
#define a64_vfmin(...)          A64_LANES_3(A64_SD, 0x0ea0f400, __VA_ARGS__)

/* The same, where vd's lanes are twice as wide as those given */
#define a64_vumull(...)         A64_LANES_3(A64_LOW_BHS, 0x2e20c000, __VA_ARGS__)
#define a64_vumull2(...)        A64_LANES_3(A64_HIGH_BHS, 0x2e20c000, __VA_ARGS__)
#define a64_vsmull(...)         A64_LANES_3(A64_LOW_BHS, 0x0e20c000, __VA_ARGS__)
#define a64_vsmull2(...)        A64_LANES_3(A64_HIGH_BHS, 0x0e20c000, __VA_ARGS__)
#define a64_vpmull(...)         A64_LANES_3(A64_LOW_BD, 0x0e20e000, __VA_ARGS__)
#define a64_vpmull2(...)        A64_LANES_3(A64_HIGH_BD, 0x0e20e000, __VA_ARGS__)

/* (lanes, vd, vn) */
#define a64_vcnt(...)           A64_LANES_2(A64_B, 0x0e205800, __VA_ARGS__)
#define a64_vnot(...)           A64_LANES_2(A64_B, 0x2e205800, __VA_ARGS__)
#define a64_vrbit(...)          A64_LANES_2(A64_B, 0x2e605800, __VA_ARGS__)
#define a64_vrev16(...)         A64_LANES_2(A64_B, 0x0e201800, __VA_ARGS__)
#define a64_vrev64(...)         A64_LANES_2(A64_BHS, 0x0e200800, __VA_ARGS__)
#define a64_vclz(...)           A64_LANES_2(A64_BHS, 0x2e204800, __VA_ARGS__)
#define a64_vabs(...)           A64_LANES_2(A64_BHSD, 0x0e20b800, __VA_ARGS__)
#define a64_vneg(...)           A64_LANES_2(A64_BHSD, 0x2e20b800, __VA_ARGS__)
#define a64_vfabs(...)          A64_LANES_2(A64_SD, 0x0ea0f800, __VA_ARGS__)
#define a64_vfneg(...)          A64_LANES_2(A64_SD, 0x2ea0f800, __VA_ARGS__)
#define a64_vfsqrt(...)         A64_LANES_2(A64_SD, 0x2ea1f800, __VA_ARGS__)

/* The same, where vd is one lane */
#define a64_vaddv(...)          A64_LANES_2(A64_ACROSS, 0x0e31b800, __VA_ARGS__)
#define a64_vumaxv(...)         A64_LANES_2(A64_ACROSS, 0x2e30a800, __VA_ARGS__)
#define a64_vuminv(...)         A64_LANES_2(A64_ACROSS, 0x2e31a800, __VA_ARGS__)

/* (lanes, vd, vn, amount) */
#define a64_vshl(...)           A64_LANE_SHIFT(0x0f005400, __VA_ARGS__)
#define a64_vsli(...)           A64_LANE_SHIFT(0x2f005400, __VA_ARGS__)
#define a64_vsshr(...)          A64_LANE_SHIFT(0x0f000400, __VA_ARGS__)
#define a64_vushr(...)          A64_LANE_SHIFT(0x2f000400, __VA_ARGS__)
#define a64_vsri(...)           A64_LANE_SHIFT(0x2f004400, __VA_ARGS__)

/* (lanes, vd, low, high, first byte) */
#define a64_vext(...)           A64_BYTE_WINDOW(0x2e000000, __VA_ARGS__)

/* (lanes, vd, byte) */
#define a64_vmovi(...)          A64_BYTE_CONSTANT(0x0f00e400, __VA_ARGS__)

/* (lanes, vd, rn) */
#define a64_vdup(...)           A64_DUPLICATE(0x0e000c00, __VA_ARGS__)

/* (size, vd, index, rn) */
#define a64_vins(...)           A64_TO_LANE(0x4e001c00, __VA_ARGS__)

/* (size, rd, vn, index) */
#define a64_vumov(...)          A64_FROM_LANE(0x0e003c00, __VA_ARGS__)

// clang-format on
