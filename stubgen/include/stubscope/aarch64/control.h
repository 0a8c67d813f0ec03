/* The table of branches and system instructions. */
#pragma once

#include <stubscope/aarch64/control_forms.h>

// clang-format off

/* (label | target), within 128 MiB */
#define a64_b(...)              A64_BRANCH(0x14000000, __VA_ARGS__)
#define a64_bl(...)             A64_BRANCH(0x94000000, __VA_ARGS__)

/* (condition, label | target), within 1 MiB */
#define a64_bcond(...)          A64_BRANCH_IF(0x54000000, __VA_ARGS__)

/* (register, label | target), within 1 MiB */
#define a64_cbz(...)            A64_BRANCH_ON_ZERO(A64_X | 0x34000000, __VA_ARGS__)
#define a64_cbzw(...)           A64_BRANCH_ON_ZERO(A64_W | 0x34000000, __VA_ARGS__)
#define a64_cbnz(...)           A64_BRANCH_ON_ZERO(A64_X | 0x35000000, __VA_ARGS__)
#define a64_cbnzw(...)          A64_BRANCH_ON_ZERO(A64_W | 0x35000000, __VA_ARGS__)
#define a64_adr(...)            A64_ADDRESS(0x10000000, __VA_ARGS__)

/* (register, bit, label | target), within 32 KiB */
#define a64_tbz(...)            A64_BRANCH_ON_BIT(0x36000000, __VA_ARGS__)
#define a64_tbnz(...)           A64_BRANCH_ON_BIT(0x37000000, __VA_ARGS__)

/* (rd, target), within 4 GiB */
#define a64_adrp(...)           A64_PAGE(0x90000000, __VA_ARGS__)

/* (register) */
#define a64_br(...)             A64_INDIRECT(0xd61f0000, __VA_ARGS__)
#define a64_blr(...)            A64_INDIRECT(0xd63f0000, __VA_ARGS__)
#define a64_dc_cvac(...)        A64_CACHE(0xd50b7a20, __VA_ARGS__)
#define a64_dc_cvau(...)        A64_CACHE(0xd50b7b20, __VA_ARGS__)
#define a64_dc_civac(...)       A64_CACHE(0xd50b7e20, __VA_ARGS__)
#define a64_dc_zva(...)         A64_CACHE(0xd50b7420, __VA_ARGS__)
#define a64_ic_ivau(...)        A64_CACHE(0xd50b7520, __VA_ARGS__)

/* () */
#define a64_ret(...)            A64_FIXED(0xd65f03c0, __VA_ARGS__)
#define a64_nop(...)            A64_FIXED(0xd503201f, __VA_ARGS__)
#define a64_yield(...)          A64_FIXED(0xd503203f, __VA_ARGS__)
#define a64_isb(...)            A64_FIXED(0xd5033fdf, __VA_ARGS__)
#define a64_clrex(...)          A64_FIXED(0xd5033f5f, __VA_ARGS__)

/* (16 bits) */
#define a64_svc(...)            A64_TRAP(0xd4000001, __VA_ARGS__)
#define a64_brk(...)            A64_TRAP(0xd4200000, __VA_ARGS__)

/* (enum a64_barrier) */
#define a64_dmb(...)            A64_BARRIER(0xd50330bf, __VA_ARGS__)
#define a64_dsb(...)            A64_BARRIER(0xd503309f, __VA_ARGS__)

/* (rd, enum a64_system_register), and the reverse */
#define a64_mrs(...)            A64_READ_SYSTEM(0xd5300000, __VA_ARGS__)
#define a64_msr(...)            A64_WRITE_SYSTEM(0xd5100000, __VA_ARGS__)

// clang-format on
