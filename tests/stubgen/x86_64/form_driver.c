/* Compiled by test_encoding.py, with the forms that it writes to forms.inc.
 * Reads cases on standard input. For each it writes a length and the bytes: none if refused. */
#include <stubscope/perfmap.h>
#include <stubscope/x86_64.h>

struct operand {
    int64_t value;
    uint8_t mode, base, index, scale;
};

struct test_case {
    uint64_t form;
    struct operand operands[4];
};

#define REGISTER(kind, operand) ((struct x64_##kind){(uint8_t)(operand).value})

static struct x64_mem memory(struct masm *a, struct operand o) {
    struct x64_gpr base = {o.base}, index = {o.index};
    switch (o.mode) {
    case X64_MODE_BASE:
        return x64_mem(base, o.value);
    case X64_MODE_BASE_INDEX:
        return x64_mem_index(base, index, o.scale, o.value);
    case X64_MODE_INDEX:
        return x64_mem_scaled(index, o.scale, o.value);
    case X64_MODE_ABSOLUTE:
        return x64_mem_absolute(o.value);
    default: {
        MASM_LABEL(a, here);
        masm_bind(a, here);
        return x64_mem_label(here);
    }
    }
}

#include "forms.inc"

int main(void) {
    struct perfmap_options options = {.size = sizeof options, .sinks = PERFMAP_SINKS_NONE};
    struct perfmap *perfmap;
    struct stubgen *generator;
    if (perfmap_open(&options, &perfmap) < 0 || stubgen_open(perfmap, NULL, &generator) < 0)
        return 1;
    struct masm *a = stubgen_assembler(generator);
    for (struct test_case next; fread(&next, sizeof next, 1, stdin) == 1;) {
        forms[next.form](a, next.operands);
        uint8_t bytes[MASM_ROOM];
        size_t length = masm_offset(a);
        memcpy(bytes, a->start, length);
        /* An error that came before this one would be the one reported. */
        masm_fail(a, -EALREADY, "accepted");
        if (stubgen_finish(generator) != -EALREADY)
            length = 0;
        putchar((int)length);
        fwrite(bytes, 1, length, stdout);
    }
    stubgen_close(generator);
    perfmap_close(perfmap);
    return 0;
}
