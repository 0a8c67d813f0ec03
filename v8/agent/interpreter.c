#include "v8/agent/interpreter.h"

#include <string.h>

#include "v8/agent/heap.h"
#include "v8/agent/layout.h"
#include "v8/agent/publisher.h"

#define TRAMPOLINE "Builtin:InterpreterEntryTrampoline"

/* A stretch of the trampoline in which its frame is whole, by the instructions at its ends. */
static const struct stretch {
    const char *from, *up_to;
} stretches[] = {
#if defined(__x86_64__)
    {"\xeb\x01\x50", "\xc9\x59"},             /* from the loop that fills the registers, to leave */
    {"\x4c\x89\x55\xd8", "\x4c\x8b\x65\xe0"}, /* the call for an interrupt, out of line */
#else
    {"\x3f\xd6", ""}, /* the second half of the blr that calls a handler */
#endif
};

static const uint8_t *find(struct bytes code, const char *instructions) {
    return memmem(code.start, (size_t)(code.end - code.start), instructions, strlen(instructions));
}

void interpreter_describe(const struct perfmap_symbol *builtin) {
    if (strncmp(builtin->name, TRAMPOLINE, strlen(TRAMPOLINE)) != 0)
        return;
    struct bytes code = {builtin->code, (const uint8_t *)builtin->code + builtin->size};
    for (size_t i = 0; i < sizeof stretches / sizeof *stretches; i++) {
        const uint8_t *start = find(code, stretches[i].from);
        if (!start)
            return;
        code.start = start + strlen(stretches[i].from);
        code.start = find(code, stretches[i].up_to);
        if (!code.start)
            return;
        struct perfmap_interpreter range = {
            .code = start,
            .size = (size_t)(code.start - start),
            .function = {PERFMAP_WORD_ON_STACK, PERFMAP_REG_FP, layout.frame_bytecode, 0},
            .position = {PERFMAP_WORD_ON_STACK, PERFMAP_REG_FP, layout.frame_position, SMI_SHIFT},
            .flags = PERFMAP_INTERPRETER_CALL_SITE,
        };
        publisher_describe(&range);
    }
}
