/* Which instruction a timer's sample is moved to. */
#include <glib.h>

#include "profile/disassembler/disassembler.h"
#include "tests/support/unit.h"

static void only_where_no_other_way_leads(void **unused) {
    (void)unused;
    static const uint8_t code[] = {
        0x3b, 0x06,                         /*  0  cmp eax, [rsi] */
        0x0f, 0x85, 0x00, 0x10, 0x00, 0x00, /*  2  jne, to other code */
        0x31, 0xc0,                         /*  8  xor eax, eax: an entry */
        0x48, 0x8b, 0x3f,                   /* 10  mov rdi, [rdi]: a loop */
        0xff, 0xc9,                         /* 13  dec ecx */
        0x75, 0xf9,                         /* 15  jne 10 */
        0xff, 0xd0,                         /* 17  call rax */
        0x90,                               /* 19  nop */
        0xc3,                               /* 20  ret */
        0xcc,                               /* 21 */
    };
    static const uint8_t expected[sizeof code] = {[2] = 2, [13] = 3, [15] = 2, [17] = 2};
    g_autofree uint8_t *steps = find_steps_back(code, sizeof code);
    assert_memory_equal(steps, expected, sizeof code);
}

static void a_switch_may_lead_anywhere(void **unused) {
    (void)unused;
    static const uint8_t code[] = {0xff, 0xe0, 0x31, 0xc0, 0xc3}; /* jmp rax; xor eax, eax; ret */
    static const uint8_t expected[sizeof code] = {[4] = 2 | STEP_BACK_IN_DOUBT};
    g_autofree uint8_t *steps = find_steps_back(code, sizeof code);
    assert_memory_equal(steps, expected, sizeof code);
}

static void a_string_instruction_and_a_system_call_keep_their_time(void **unused) {
    (void)unused;
    static const uint8_t code[] = {
        0x31, 0xc0,       /* 0  xor eax, eax */
        0xf3, 0x48, 0xab, /* 2  rep stosq */
        0x0f, 0x05,       /* 5  syscall */
        0xc3,             /* 7  ret */
    };
    static const uint8_t expected[sizeof code] = {[5] = 3, [7] = 2};
    g_autofree uint8_t *steps = find_steps_back(code, sizeof code);
    assert_memory_equal(steps, expected, sizeof code);
}

static void branches_of_one_form_keep_their_own_targets(void **unused) {
    (void)unused;
    /* jne 6; jne 0; xor eax, eax, twice; and a jne that is cut short */
    static const uint8_t code[] = {0x75, 0x04, 0x75, 0xfc, 0x31, 0xc0, 0x31, 0xc0, 0x75};
    static const uint8_t expected[sizeof code] = {[2] = 2, [4] = 2, [8] = 2};
    g_autofree uint8_t *steps = find_steps_back(code, sizeof code);
    assert_memory_equal(steps, expected, sizeof code);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_where_no_other_way_leads),
        cmocka_unit_test(a_switch_may_lead_anywhere),
        cmocka_unit_test(a_string_instruction_and_a_system_call_keep_their_time),
        cmocka_unit_test(branches_of_one_form_keep_their_own_targets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
