/* Between form_driver.c and the forms that forms.py writes. */
#pragma once

#include <stubscope/aarch64.h>

struct operand {
    int64_t value;
    uint8_t kind; /* the mode, shift or extension */
    uint8_t reg;
    uint8_t index;
    uint8_t extension; /* of the index */
};

typedef void form(struct masm *a, const struct operand *operands);
extern form *const forms[];

#define BY_NUMBER(type, operand) ((struct a64_##type){(uint8_t)(operand).value})
#define MODIFIED(type, operand) \
    a64_##type((struct a64_gpr){(operand).reg}, (operand).kind, (operand).value)

struct a64_mem memory(struct masm *a, struct operand operand);
struct masm_label label_here(struct masm *a);
struct a64_target target_at(struct operand distance);
