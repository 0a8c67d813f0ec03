/* The instruction mix, as both assemblers get it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    MIX_INSTRUCTIONS = 40,
    MIXES = 256, /* in a round, each with other operands */
};

struct operands {
    uint8_t gpr[4]; /* the last is an index, so never rsp */
    uint8_t xmm[2];
    uint8_t shift;
    int32_t displacement[2];
    int32_t immediate[2];
};

#ifdef __cplusplus
extern "C" {
#endif

/* Only the second is timed. The third gives the size of the code. */
void asmjit_begin_round(void);
void asmjit_emit_mix(const struct operands *operands);
size_t asmjit_end_round(void);

#ifdef __cplusplus
}
#endif
