/* The table of loads, stores and atomics. */
#pragma once

#include <stubscope/aarch64/memory_forms.h>

// clang-format off

/* (register, memory). A w added means a 32-bit register. */
#define a64_ldr(...)            A64_ACCESS(0xf8400000, __VA_ARGS__)
#define a64_ldrw(...)           A64_ACCESS(0xb8400000, __VA_ARGS__)
#define a64_ldrh(...)           A64_ACCESS(0x78400000, __VA_ARGS__)
#define a64_ldrb(...)           A64_ACCESS(0x38400000, __VA_ARGS__)
#define a64_ldrsw(...)          A64_ACCESS(0xb8800000, __VA_ARGS__)
#define a64_ldrsh(...)          A64_ACCESS(0x78800000, __VA_ARGS__)
#define a64_ldrshw(...)         A64_ACCESS(0x78c00000, __VA_ARGS__)
#define a64_ldrsb(...)          A64_ACCESS(0x38800000, __VA_ARGS__)
#define a64_ldrsbw(...)         A64_ACCESS(0x38c00000, __VA_ARGS__)
#define a64_str(...)            A64_ACCESS(0xf8000000, __VA_ARGS__)
#define a64_strw(...)           A64_ACCESS(0xb8000000, __VA_ARGS__)
#define a64_strh(...)           A64_ACCESS(0x78000000, __VA_ARGS__)
#define a64_strb(...)           A64_ACCESS(0x38000000, __VA_ARGS__)

/* (vector register, memory), of 4, 8 or 16 bytes */
#define a64_ldrs(...)           A64_VECTOR_ACCESS(0xbc400000, __VA_ARGS__)
#define a64_ldrd(...)           A64_VECTOR_ACCESS(0xfc400000, __VA_ARGS__)
#define a64_ldrq(...)           A64_VECTOR_ACCESS(0x3cc00000, __VA_ARGS__)
#define a64_strs(...)           A64_VECTOR_ACCESS(0xbc000000, __VA_ARGS__)
#define a64_strd(...)           A64_VECTOR_ACCESS(0xfc000000, __VA_ARGS__)
#define a64_strq(...)           A64_VECTOR_ACCESS(0x3c800000, __VA_ARGS__)

/* (enum a64_prefetch, memory) */
#define a64_prfm(...)           A64_PREFETCH(0xf8800000, __VA_ARGS__)

/* (first, second, memory) */
#define a64_ldp(...)            A64_PAIR(A64_X | 0x29400000, __VA_ARGS__)
#define a64_ldpw(...)           A64_PAIR(A64_W | 0x29400000, __VA_ARGS__)
#define a64_stp(...)            A64_PAIR(A64_X | 0x29000000, __VA_ARGS__)
#define a64_stpw(...)           A64_PAIR(A64_W | 0x29000000, __VA_ARGS__)
#define a64_ldnp(...)           A64_PAIR(A64_X | 0x28400000, __VA_ARGS__)
#define a64_ldnpw(...)          A64_PAIR(A64_W | 0x28400000, __VA_ARGS__)
#define a64_stnp(...)           A64_PAIR(A64_X | 0x28000000, __VA_ARGS__)
#define a64_stnpw(...)          A64_PAIR(A64_W | 0x28000000, __VA_ARGS__)
#define a64_ldpsw(...)          A64_PAIR(0x69400000, __VA_ARGS__)
#define a64_ldps(...)           A64_VECTOR_PAIR(0x2d400000, __VA_ARGS__)
#define a64_ldpd(...)           A64_VECTOR_PAIR(0x6d400000, __VA_ARGS__)
#define a64_ldpq(...)           A64_VECTOR_PAIR(0xad400000, __VA_ARGS__)
#define a64_ldnpq(...)          A64_VECTOR_PAIR(0xac400000, __VA_ARGS__)
#define a64_stps(...)           A64_VECTOR_PAIR(0x2d000000, __VA_ARGS__)
#define a64_stpd(...)           A64_VECTOR_PAIR(0x6d000000, __VA_ARGS__)
#define a64_stpq(...)           A64_VECTOR_PAIR(0xad000000, __VA_ARGS__)
#define a64_stnpq(...)          A64_VECTOR_PAIR(0xac000000, __VA_ARGS__)

/* (lanes, first register, 1 to 4 registers, memory) */
#define a64_ld1(...)            A64_RUN(0x0c400000, __VA_ARGS__)
#define a64_st1(...)            A64_RUN(0x0c000000, __VA_ARGS__)

/* (lanes, first register, memory) */
#define a64_ld2(...)            A64_INTERLEAVED(0x0c408000, __VA_ARGS__)
#define a64_ld3(...)            A64_INTERLEAVED(0x0c404000, __VA_ARGS__)
#define a64_ld4(...)            A64_INTERLEAVED(0x0c400000, __VA_ARGS__)
#define a64_st2(...)            A64_INTERLEAVED(0x0c008000, __VA_ARGS__)
#define a64_st3(...)            A64_INTERLEAVED(0x0c004000, __VA_ARGS__)
#define a64_st4(...)            A64_INTERLEAVED(0x0c000000, __VA_ARGS__)
#define a64_ld1r(...)           A64_REPLICATE(0x0d40c000, __VA_ARGS__)

/* (size, register, base) */
#define a64_ldar(...)           A64_ORDERED(0x08dffc00, __VA_ARGS__)
#define a64_stlr(...)           A64_ORDERED(0x089ffc00, __VA_ARGS__)
#define a64_ldxr(...)           A64_ORDERED(0x085f7c00, __VA_ARGS__)
#define a64_ldaxr(...)          A64_ORDERED(0x085ffc00, __VA_ARGS__)

/* (size, status, register, base) */
#define a64_stxr(...)           A64_STORE_EXCLUSIVE(0x08007c00, __VA_ARGS__)
#define a64_stlxr(...)          A64_STORE_EXCLUSIVE(0x0800fc00, __VA_ARGS__)

/* (size, first, second, base) */
#define a64_ldxp(...)           A64_LOAD_EXCLUSIVE_PAIR(0x087f0000, __VA_ARGS__)
#define a64_ldaxp(...)          A64_LOAD_EXCLUSIVE_PAIR(0x087f8000, __VA_ARGS__)

/* (size, status, first, second, base) */
#define a64_stxp(...)           A64_STORE_EXCLUSIVE_PAIR(0x08200000, __VA_ARGS__)
#define a64_stlxp(...)          A64_STORE_EXCLUSIVE_PAIR(0x08208000, __VA_ARGS__)

/* LSE: (size, operand, old value, base) */
#define a64_swp(...)            A64_ATOMIC(0x38208000, __VA_ARGS__)
#define a64_swpa(...)           A64_ATOMIC(0x38a08000, __VA_ARGS__)
#define a64_swpl(...)           A64_ATOMIC(0x38608000, __VA_ARGS__)
#define a64_swpal(...)          A64_ATOMIC(0x38e08000, __VA_ARGS__)
#define a64_ldadd(...)          A64_ATOMIC(0x38200000, __VA_ARGS__)
#define a64_ldadda(...)         A64_ATOMIC(0x38a00000, __VA_ARGS__)
#define a64_ldaddl(...)         A64_ATOMIC(0x38600000, __VA_ARGS__)
#define a64_ldaddal(...)        A64_ATOMIC(0x38e00000, __VA_ARGS__)
#define a64_ldclr(...)          A64_ATOMIC(0x38201000, __VA_ARGS__)
#define a64_ldclra(...)         A64_ATOMIC(0x38a01000, __VA_ARGS__)
#define a64_ldclrl(...)         A64_ATOMIC(0x38601000, __VA_ARGS__)
#define a64_ldclral(...)        A64_ATOMIC(0x38e01000, __VA_ARGS__)
#define a64_ldeor(...)          A64_ATOMIC(0x38202000, __VA_ARGS__)
#define a64_ldeora(...)         A64_ATOMIC(0x38a02000, __VA_ARGS__)
#define a64_ldeorl(...)         A64_ATOMIC(0x38602000, __VA_ARGS__)
#define a64_ldeoral(...)        A64_ATOMIC(0x38e02000, __VA_ARGS__)
#define a64_ldset(...)          A64_ATOMIC(0x38203000, __VA_ARGS__)
#define a64_ldseta(...)         A64_ATOMIC(0x38a03000, __VA_ARGS__)
#define a64_ldsetl(...)         A64_ATOMIC(0x38603000, __VA_ARGS__)
#define a64_ldsetal(...)        A64_ATOMIC(0x38e03000, __VA_ARGS__)
#define a64_ldsmax(...)         A64_ATOMIC(0x38204000, __VA_ARGS__)
#define a64_ldsmaxa(...)        A64_ATOMIC(0x38a04000, __VA_ARGS__)
#define a64_ldsmaxl(...)        A64_ATOMIC(0x38604000, __VA_ARGS__)
#define a64_ldsmaxal(...)       A64_ATOMIC(0x38e04000, __VA_ARGS__)
#define a64_ldsmin(...)         A64_ATOMIC(0x38205000, __VA_ARGS__)
#define a64_ldsmina(...)        A64_ATOMIC(0x38a05000, __VA_ARGS__)
#define a64_ldsminl(...)        A64_ATOMIC(0x38605000, __VA_ARGS__)
#define a64_ldsminal(...)       A64_ATOMIC(0x38e05000, __VA_ARGS__)
#define a64_ldumax(...)         A64_ATOMIC(0x38206000, __VA_ARGS__)
#define a64_ldumaxa(...)        A64_ATOMIC(0x38a06000, __VA_ARGS__)
#define a64_ldumaxl(...)        A64_ATOMIC(0x38606000, __VA_ARGS__)
#define a64_ldumaxal(...)       A64_ATOMIC(0x38e06000, __VA_ARGS__)
#define a64_ldumin(...)         A64_ATOMIC(0x38207000, __VA_ARGS__)
#define a64_ldumina(...)        A64_ATOMIC(0x38a07000, __VA_ARGS__)
#define a64_lduminl(...)        A64_ATOMIC(0x38607000, __VA_ARGS__)
#define a64_lduminal(...)       A64_ATOMIC(0x38e07000, __VA_ARGS__)

/* LSE: (size, expected and then old value, new value, base) */
#define a64_cas(...)            A64_ATOMIC(0x08a07c00, __VA_ARGS__)
#define a64_casa(...)           A64_ATOMIC(0x08e07c00, __VA_ARGS__)
#define a64_casl(...)           A64_ATOMIC(0x08a0fc00, __VA_ARGS__)
#define a64_casal(...)          A64_ATOMIC(0x08e0fc00, __VA_ARGS__)

/* The same on pairs, each named by its even register */
#define a64_casp(...)           A64_ATOMIC_PAIR(0x08207c00, __VA_ARGS__)
#define a64_caspa(...)          A64_ATOMIC_PAIR(0x08607c00, __VA_ARGS__)
#define a64_caspl(...)          A64_ATOMIC_PAIR(0x0820fc00, __VA_ARGS__)
#define a64_caspal(...)         A64_ATOMIC_PAIR(0x0860fc00, __VA_ARGS__)

// clang-format on
