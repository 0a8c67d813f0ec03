#include "tests/stubgen/stepping.h"

#include <unwind.h>

#include "tests/stubgen/machine.h"

enum {
    MOST_STUBS = 128,
    MOST_BYTES = 4096,
};

static bool stepped[MOST_STUBS][MOST_BYTES];

static struct {
    const struct stubgen *generator;
    struct frame_state caller; /* from the first step on */
    uintptr_t pc;
    bool unwound;
    uintptr_t first_wrong_pc;
} walk;

static _Unwind_Reason_Code find_caller(struct _Unwind_Context *frame, void *unused) {
    (void)unused;
    if (_Unwind_GetIP(frame) != walk.caller.pc)
        return _URC_NO_REASON;
    walk.unwound = _Unwind_GetCFA(frame) == walk.caller.stack_pointer;
    for (size_t i = 0; i < walk.caller.kept_count; i++)
        walk.unwound &=
            _Unwind_GetGR(frame, walk.caller.kept[i].dwarf_register) == walk.caller.kept[i].value;
    return _URC_END_OF_STACK;
}

static void check_step(const ucontext_t *context) {
    uintptr_t pc = machine_pc(context);
    const struct stub_descriptor *stub = stubgen_find_address(walk.generator, pc);
    if (!stub || pc == walk.pc)
        return;
    if (!walk.pc)
        walk.caller = machine_caller(context);
    walk.pc = pc;
    if (stub->index < MOST_STUBS && pc - stub->begin < MOST_BYTES)
        stepped[stub->index][pc - stub->begin] = true;
    walk.unwound = false;
    _Unwind_Backtrace(find_caller, NULL);
    if (!walk.unwound && !walk.first_wrong_pc)
        walk.first_wrong_pc = pc;
}

void assert_unwinds_throughout(const struct fixture *fixture, void (*run)(void)) {
    walk.generator = fixture->generator;
    walk.pc = walk.first_wrong_pc = 0;
    machine_step_through(fixture->generator, run, check_step);
    assert_int_not_equal(walk.pc, 0);
    const struct stub_descriptor *stub = stubgen_find_address(walk.generator, walk.first_wrong_pc);
    if (stub)
        fail_msg("unwinding is wrong at %s+%zu", stub->symbol, walk.first_wrong_pc - stub->begin);
}

static size_t first_missed(const struct stub_descriptor *stub) {
    assert_true(stub->index < MOST_STUBS && stub->end - stub->begin <= MOST_BYTES);
    size_t offset = 0;
    while (offset < stub->end - stub->begin && stepped[stub->index][offset]) {
        size_t length = machine_instruction_length(stub, offset);
        assert_int_not_equal(length, 0);
        offset += length;
    }
    return offset;
}

bool is_all_stepped(const struct stub_descriptor *stub) {
    return first_missed(stub) == stub->end - stub->begin;
}

void assert_all_stepped(const struct stub_descriptor *stub) {
    if (!is_all_stepped(stub))
        fail_msg("no call reached %s+%zu", stub->symbol, first_missed(stub));
}

void forget_steps(void) {
    memset(stepped, 0, sizeof stepped);
}
