/* Templates that choose the next bytecode. */
#include "stubgen/interpreter/x86_64/templates.h"

static enum x64_condition condition_of(enum opcode opcode) {
    const enum x64_condition in_order[] = {CC_EQUAL,         CC_NOT_EQUAL, CC_LESS,
                                           CC_GREATER_EQUAL, CC_GREATER,   CC_LESS_EQUAL};
    return in_order[opcode >= BC_ifnull ? opcode - BC_ifnull : (opcode - BC_ifeq) % 6];
}

static void branch(struct masm *a, const struct template_context *t) {
    if (t->opcode == BC_goto_w)
        ASM(movslq, rdx, operand(1));
    else
        ASM(movswq, rdx, operand(1));
    ASM(addq, bcp, rdx);
}

/* The updates of bcp form one dependency chain through all iterations of a loop. Loading the
 * loop's start from memory, after a predicted branch, breaks that chain. */
void stubgen_x64_goto(struct masm *a, const struct template_context *t) {
    LABEL(another_goto);
    LABEL(moved);
    ASM(cmpq, bcp, in_thread(loop_end));
    ASM(jccb, CC_NOT_EQUAL, another_goto);
    ASM(movq, bcp, in_thread(loop_start));
    stubgen_x64_dispatch_target(t);

    ASM(bind, another_goto);
    ASM(movq, rax, bcp);
    branch(a, t);
    ASM(cmpq, bcp, rax);
    ASM(jccb, CC_ABOVE, moved);
    ASM(movq, in_thread(loop_end), rax);
    ASM(movq, in_thread(loop_start), bcp);
    ASM(bind, moved);
    stubgen_x64_dispatch_target(t);
}

/* The taken path comes first, and the dispatch that ends the template is the other one. */
void stubgen_x64_if(struct masm *a, const struct template_context *t) {
    bool is_pointer = t->bytecode->in == ATOS;
    LABEL(not_taken);
    if (t->opcode >= BC_if_icmpeq && t->opcode <= BC_if_acmpne) {
        ASM(popq, rdx);
        INTEGER(is_pointer, cmp, rdx, rax);
    } else {
        INTEGER(is_pointer, test, rax, rax);
    }
    ASM(jccb, x64_negate(condition_of(t->opcode)), not_taken);
    branch(a, t);
    stubgen_x64_dispatch_target(t);
    ASM(bind, not_taken);
}

/* A method's code is aligned to 4, so the padding can be skipped by address. */
static void find_switch_words(struct masm *a, struct x64_gpr words) {
    ASM(leaq, words, operand(4));
    ASM(andq, words, -4);
}

void stubgen_x64_tableswitch(struct masm *a, const struct template_context *t) {
    enum {
        DEFAULT = 0,
        LOW = 4,
        HIGH = 8,
        OFFSETS = 12
    };
    LABEL(chosen);
    find_switch_words(a, rsi);
    ASM(movslq, rdx, mem(rsi, DEFAULT));
    ASM(cmpl, rax, mem(rsi, HIGH));
    ASM(jccb, CC_GREATER, chosen);
    ASM(subl, rax, mem(rsi, LOW));
    ASM(jccb, CC_LESS, chosen);
    ASM(movslq, rdx, mem_index_at(rsi, rax, 4, OFFSETS));
    ASM(bind, chosen);
    ASM(addq, bcp, rdx);
    stubgen_x64_dispatch_target(t);
}

void stubgen_x64_lookupswitch(struct masm *a, const struct template_context *t) {
    enum {
        DEFAULT = 0,
        COUNT = 4,
        KEYS = 8,
        OFFSETS = 12,
        PAIR = 8
    };
    const struct x64_gpr low = rcx, high = rdi, middle = rbx;
    LABEL(search);
    LABEL(found);
    LABEL(chosen);
    find_switch_words(a, rsi);
    ASM(movslq, rdx, mem(rsi, DEFAULT));
    ASM(xorl, low, low);
    ASM(movl, high, mem(rsi, COUNT));
    ASM(bind, search);
    ASM(cmpl, low, high);
    ASM(jccb, CC_ABOVE_EQUAL, chosen);
    ASM(leal, middle, mem_index(low, high, 1));
    ASM(shrl, middle, 1);
    ASM(cmpl, rax, mem_index_at(rsi, middle, PAIR, KEYS));
    ASM(jccb, CC_EQUAL, found);
    ASM(cmovl, CC_LESS, high, middle);
    ASM(leal, middle, mem(middle, 1));
    ASM(cmovl, CC_GREATER, low, middle);
    ASM(jmp, search);
    ASM(bind, found);
    ASM(movslq, rdx, mem_index_at(rsi, middle, PAIR, OFFSETS));
    ASM(bind, chosen);
    ASM(addq, bcp, rdx);
    stubgen_x64_dispatch_target(t);
}

/* Back into the method's entry, with the result still cached. */
void stubgen_x64_return(struct masm *a, __attribute__((unused)) const struct template_context *t) {
    ASM(leave_and_return);
}

void stubgen_x64_wide(struct masm *a, __attribute__((unused)) const struct template_context *t) {
    ASM(movzbl, rbx, operand(1));
    ASM(jmp, mem_index_at(thread, rbx, 8, offsetof(struct stub_interpreter, wide_dispatch)));
}
