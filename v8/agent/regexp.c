#include "v8/agent/regexp.h"

#include <string.h>

/* x86-64's, which no other processor's code will match. */
#define JUMP 0xe9
#define JUMP_SIZE 5
#define PROLOGUE "\x55\x48\x89\xe5" /* push rbp; mov rbp, rsp */
#define PROLOGUE_SIZE 4
#define EPILOGUE "\x5d\xc3" /* pop rbp; ret */

static struct perfmap_frame_step *framed(struct perfmap_frame_step *step, uint32_t offset) {
    *step++ = (struct perfmap_frame_step){offset, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_FP, 16};
    *step++ = (struct perfmap_frame_step){offset, PERFMAP_FRAME_SAVED, PERFMAP_REG_FP, -16};
    return step;
}

static struct perfmap_frame_step *frameless(struct perfmap_frame_step *step, uint32_t offset) {
    *step++ = (struct perfmap_frame_step){offset, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, 8};
    *step++ = (struct perfmap_frame_step){offset, PERFMAP_FRAME_RESTORED, PERFMAP_REG_FP, 0};
    return step;
}

/* The code jumps over its body to the prologue, and has one epilogue behind that. */
size_t regexp_frame(const uint8_t *code, size_t size,
                    struct perfmap_frame_step steps[REGEXP_STEPS_MAX]) {
    uint32_t entry;
    if (size < JUMP_SIZE + PROLOGUE_SIZE || *code != JUMP)
        return 0;
    memcpy(&entry, code + 1, sizeof entry);
    if (entry > size - JUMP_SIZE - PROLOGUE_SIZE)
        return 0;
    entry += JUMP_SIZE;
    const uint8_t *epilogue = memmem(code + entry, size - entry, EPILOGUE, strlen(EPILOGUE));
    if (!epilogue || memcmp(code + entry, PROLOGUE, PROLOGUE_SIZE) != 0)
        return 0;
    uint32_t at_return = (uint32_t)(epilogue - code) + 1;
    struct perfmap_frame_step *step = frameless(framed(steps, JUMP_SIZE), entry);
    *step++ = (struct perfmap_frame_step){entry + 1, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, 16};
    step = frameless(framed(step, entry + PROLOGUE_SIZE), at_return);
    if (at_return + 1 < size)
        step = framed(step, at_return + 1);
    return (size_t)(step - steps);
}
