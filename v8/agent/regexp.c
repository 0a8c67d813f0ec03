#include "v8/agent/regexp.h"

#include <string.h>

/* x86-64's, which no other processor's code will match. */
#define JUMP 0xe9
#define JUMP_SIZE 5
#define PROLOGUE "\x55\x48\x89\xe5" /* push rbp; mov rbp, rsp */
#define PROLOGUE_SIZE 4
#define EPILOGUE "\x5d\xc3" /* pop rbp; ret */

static void add_step(struct source *source, uint32_t offset, enum perfmap_frame_rule rule,
                     uint32_t reg, int32_t value) {
    VECTOR_APPEND(source->steps, (struct perfmap_frame_step){offset, rule, reg, value});
}

static void add_framed(struct source *source, uint32_t offset) {
    add_step(source, offset, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_FP, 16);
    add_step(source, offset, PERFMAP_FRAME_SAVED, PERFMAP_REG_FP, -16);
}

static void add_frameless(struct source *source, uint32_t offset) {
    add_step(source, offset, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, 8);
    add_step(source, offset, PERFMAP_FRAME_RESTORED, PERFMAP_REG_FP, 0);
}

/* The code jumps over its body to the prologue, and has one epilogue behind that. */
void regexp_add_frame(struct source *source, const uint8_t *code, size_t size) {
    uint32_t entry;
    if (size < JUMP_SIZE + PROLOGUE_SIZE || *code != JUMP)
        return;
    memcpy(&entry, code + 1, sizeof entry);
    if (entry > size - JUMP_SIZE - PROLOGUE_SIZE)
        return;
    entry += JUMP_SIZE;
    const uint8_t *epilogue = memmem(code + entry, size - entry, EPILOGUE, strlen(EPILOGUE));
    if (!epilogue || memcmp(code + entry, PROLOGUE, PROLOGUE_SIZE) != 0)
        return;
    uint32_t at_return = (uint32_t)(epilogue - code) + 1;
    add_framed(source, JUMP_SIZE);
    add_frameless(source, entry);
    add_step(source, entry + 1, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, 16);
    add_framed(source, entry + PROLOGUE_SIZE);
    add_frameless(source, at_return);
    if (at_return + 1 < size)
        add_framed(source, at_return + 1);
}
