/* What the unwinder knows of the processor's calling convention. */
#pragma once

#include "profile/sampling/events.h"

#define WORD ((int)sizeof(uint64_t))
#define REGISTER_BIT(number) (UINT64_C(1) << (number))

#ifdef __x86_64__
#define REGISTER_PC 16 /* in DWARF expressions */
#define REGISTER_RESULT 0
/* rbx, rbp, rsp and r12 to r15. */
#define CALLEE_SAVED UINT64_C(0xf0c8)
/* A call pushes this much. */
#define CALL_SIZE 8
#else
#define REGISTER_PC 32
#define REGISTER_RESULT 0
/* x19 to x29, and sp. */
#define CALLEE_SAVED UINT64_C(0xbff80000)
#define CALL_SIZE 0
#endif

/* A frame pointer points at the caller's frame pointer, and the return address follows that. */
#define FRAME_RECORD_SIZE (2 * WORD)
