/* Reads cases from test_encoding.py, and writes the instruction of each: 0 if it was refused.
 * The accepted ones are placed as GNU as places them, one after another from address 0. */
#include "tests/stubgen/aarch64/form_driver.h"

#include "stubgen/batch.h"

struct test_case {
    uint64_t form;
    struct operand operands[5];
};

static uintptr_t address;

struct masm_label label_here(struct masm *a) {
    MASM_LABEL(a, here);
    masm_bind(a, here);
    return here;
}

struct a64_mem memory(struct masm *a, struct operand operand) {
    if (operand.kind == A64_MODE_LABEL)
        return a64_mem_label(label_here(a));
    struct a64_gpr base = {operand.reg}, index = {operand.index};
    switch (operand.kind) {
    case A64_MODE_PRE:
        return a64_mem_pre(base, operand.value);
    case A64_MODE_POST:
        return a64_mem_post(base, operand.value);
    case A64_MODE_INDEX:
        return a64_mem_index(base, a64_extended(index, operand.extension, operand.value));
    case A64_MODE_POST_REGISTER:
        return a64_mem_post_by(base, index);
    default:
        return a64_mem(base, operand.value);
    }
}

struct a64_target target_at(struct operand distance) {
    return a64_external(address + distance.value);
}

int main(void) {
    struct batch batch = {0};
    if (stubgen_batch_init(&batch) < 0)
        return 1;
    for (struct test_case next; fread(&next, sizeof next, 1, stdin) == 1;) {
        forms[next.form](&batch.cursor, next.operands);
        stubgen_relocate(&batch, address);
        uint32_t word = 0;
        if (!batch.error && masm_offset(&batch.cursor) == sizeof word) {
            memcpy(&word, batch.cursor.start, sizeof word);
            address += sizeof word;
        }
        fwrite(&word, sizeof word, 1, stdout);
        stubgen_batch_reset(&batch);
    }
    stubgen_batch_done(&batch);
    return 0;
}
