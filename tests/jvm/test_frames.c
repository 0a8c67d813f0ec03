#include "tests/support/unit.h"

#include <stdio.h>
#include <string.h>

#include "jvmti/agent/frames/method_frame.h"
#include "jvmti/agent/frames/stub_frame.h"
#include "tests/jvm/frames/oracle.h"

#define NONE UINT32_MAX

static struct steps steps;

static int print_place(char *out, size_t size, struct perfmap_frame_step step) {
    if (step.rule == PERFMAP_FRAME_SAVED)
        return snprintf(out, size, " %d", step.value);
    if (step.rule == PERFMAP_FRAME_MOVED)
        return snprintf(out, size, " r%d", step.value);
    return snprintf(out, size, step.rule == PERFMAP_FRAME_LOST ? " lost" : " same");
}

/* The frame address, and the places of the return address and of the caller's fp. */
static const char *frame_at(uint32_t offset) {
    static char text[64];
    struct frame_rules rules = rules_at(&steps, offset);
    if (rules.sp.rule == PERFMAP_FRAME_LOST)
        return "unknown";
    const char *base = rules.address.reg == PERFMAP_REG_SP ? "sp" : "fp";
    int length = rules.indirect.rule == PERFMAP_FRAME_INDIRECT
                     ? sprintf(text, "[%s+%d]+%d", base, rules.address.value, rules.indirect.value)
                     : sprintf(text, "%s+%d", base, rules.address.value);
    length += print_place(text + length, sizeof text - length, rules.return_address);
    print_place(text + length, sizeof text - length, rules.fp);
    return text;
}

#if defined(__x86_64__)
static const uint8_t method[] = {
    0x89, 0x84, 0x24, 0x00, 0xc0, 0xfe, 0xff, /*  0 mov [rsp-0x14000], eax */
    0x55,                                     /*  7 push rbp */
    0x48, 0x83, 0xec, 0x20,                   /*  8 sub rsp, 32 */
    0x48, 0x83, 0xc4, 0x20,                   /* 12 add rsp, 32 */
    0x5d,                                     /* 16 pop rbp */
    0x77, 0x06,                               /* 17 ja 25 */
    0xc3,                                     /* 19 ret */
    0xe8, 0x00, 0x10, 0x00, 0x00,             /* 20 call: a handler, which never returns */
    0xe9, 0x00, 0x10, 0x00, 0x00,             /* 25 jmp: the return poll's stub */
    0xe9, 0x00, 0x10, 0x00, 0x00,             /* 30 jmp: a call's stub */
    0xe9, 0x00, 0x10, 0x00, 0x00,             /* 35 jmp: the deoptimization handler */
};
static const struct method_layout layout = {0, NONE, 12, 30, NONE, {35, NONE}, 48, 16, false};

static void a_method_is_known_at_every_instruction(void **state) {
    (void)state;
    method_frame_describe(method, sizeof method, &layout, &steps);
    assert_string_equal(frame_at(7), "sp+8 -8 same");
    assert_string_equal(frame_at(8), "sp+16 -8 -16");
    assert_string_equal(frame_at(12), "sp+48 -8 -16");
    assert_string_equal(frame_at(19), "sp+8 -8 same");
    assert_string_equal(frame_at(24), "sp+48 -8 -16");
    assert_string_equal(frame_at(25), "sp+8 -8 same");
    assert_string_equal(frame_at(30), "sp+56 -8 -16");
    assert_string_equal(frame_at(34), "sp+0 16 same");
    assert_string_equal(frame_at(35), "sp+48 -8 -16");
}

static void a_prologue_is_known_behind_a_patched_bang_or_nop(void **state) {
    (void)state;
    uint8_t patched[sizeof method];
    memcpy(patched, method, sizeof method);
    memcpy(patched, method + 25, 5);
    method_frame_describe(patched, sizeof patched, &layout, &steps);
    assert_string_equal(frame_at(0), "sp+8 -8 same");
    assert_string_equal(frame_at(7), "sp+8 -8 same");
    assert_string_equal(frame_at(8), "sp+16 -8 -16");
    assert_string_equal(frame_at(12), "sp+48 -8 -16");

    static const uint8_t after_nop[] = {0x55, 0x90, 0x90}; /* 5 push rbp; nop; nop */
    memcpy(patched + 5, after_nop, sizeof after_nop);
    method_frame_describe(patched, sizeof patched, &layout, &steps);
    assert_string_equal(frame_at(5), "sp+8 -8 same");
    assert_string_equal(frame_at(6), "sp+16 -8 -16");
}

static void a_patch_over_the_building_of_the_frame_spoils_only_the_prologue(void **state) {
    (void)state;
    static const uint8_t prologue[] = {
        0xe9, 0x00, 0x10, 0x00, 0x00, 0x00, 0x00, /* 0 a jump over sub rsp, 40 */
        0x48, 0x89, 0x6c, 0x24, 0x20,             /* 7 mov [rsp+32], rbp */
    };
    uint8_t patched[sizeof method];
    memcpy(patched, method, sizeof method);
    memcpy(patched, prologue, sizeof prologue);
    method_frame_describe(patched, sizeof patched, &layout, &steps);
    assert_string_equal(frame_at(0), "sp+8 -8 same");
    assert_string_equal(frame_at(7), "unknown");
    assert_string_equal(frame_at(12), "sp+48 -8 -16");
}

static void dead_code_spoils_only_itself(void **state) {
    (void)state;
    static const uint8_t code[] = {
        0x55,       /*  0 push rbp */
        0x51,       /*  1 push rcx */
        0xeb, 0x04, /*  2 jmp 8 */
        0x29, 0xc8, /*  4 sub eax, ecx */
        0xeb, 0x00, /*  6 jmp 8 */
        0x59,       /*  8 pop rcx */
        0x5d,       /*  9 pop rbp */
        0xc3,       /* 10 ret */
    };
    const struct method_layout plain = {0, NONE, 1, sizeof code, NONE, {NONE, NONE}, 16, 0, false};
    method_frame_describe(code, sizeof code, &plain, &steps);
    assert_string_equal(frame_at(4), "unknown");
    assert_string_equal(frame_at(8), "sp+24 -8 -16");
    assert_string_equal(frame_at(10), "sp+8 -8 same");
}

static void describe_stub(const uint8_t *code, size_t size, const char *name, const char *blob) {
    struct blob_kind kind = blob_kind_of(name, blob);
    stub_frame_describe(code, size, &kind, &steps);
}

static void stale_bytes_behind_a_dispatch_stub_are_not_read(void **state) {
    (void)state;
    static const uint8_t stub[] = {0xff, 0x63, 0x40, /* jmp [rbx+64] */ 0x55, 0xc3};
    describe_stub(stub, sizeof stub, "vtable stub", "vtable chunks");
    assert_string_equal(frame_at(0), "sp+8 -8 same");
}

static void a_realigned_frame_is_found_by_its_saved_sp(void **state) {
    (void)state;
    static const uint8_t stub[] = {
        0x48, 0x8b, 0xc4,       /*  0 mov rax, rsp */
        0x48, 0x83, 0xe4, 0xe0, /*  3 and rsp, -32 */
        0x50,                   /*  7 push rax */
        0x55,                   /*  8 push rbp */
        0x33, 0xc0,             /*  9 xor eax, eax */
        0x33, 0xed,             /* 11 xor ebp, ebp */
        0x5d,                   /* 13 pop rbp */
        0x5c,                   /* 14 pop rsp */
        0xc3,                   /* 15 ret */
    };
    describe_stub(stub, sizeof stub, "sha512_implCompress", "StubRoutines (2)");
    assert_string_equal(frame_at(11), "[sp+8]+8 -8 same");
    assert_string_equal(frame_at(13), "[sp+8]+8 -8 lost");
    assert_string_equal(frame_at(15), "sp+8 -8 same");
}

static void an_adapter_moves_its_return_address(void **state) {
    (void)state;
    static const uint8_t adapter[] = {
        0x58,                   /* 0 pop rax */
        0x48, 0x83, 0xec, 0x10, /* 1 sub rsp, 16 */
        0x50,                   /* 5 push rax */
        0xff, 0xe1,             /* 6 jmp rcx */
    };
    describe_stub(adapter, sizeof adapter, "I2C/C2I adapters", "I2C/C2I adapters");
    assert_string_equal(frame_at(5), "sp+16 r0 same");
    assert_string_equal(frame_at(6), "sp+24 -24 same");
}

static void the_decoder_agrees_with_zydis(void **state) {
    (void)state;
    static const char *const starts[] = {
        "",         "\x66",     "\x48",         "\x0f",         "\x66\x0f", "\xf3\x0f",
        "\xc5",     "\xc4\xe1", "\xc4\x62",     "\xc4\xc3",     "\x62\xf1", "\x62\xf2",
        "\x62\xf3", "\x62\xf5", "\x66\x0f\x38", "\x66\x0f\x3a", "\x62\xf6", "\xf2\x48\x0f"};
    unsigned seed = 1;
    for (size_t i = 0; i < 300000; i++) {
        uint8_t code[16];
        for (size_t j = 0; j < sizeof code; j++)
            code[j] = (uint8_t)rand_r(&seed);
        const char *start = starts[i % COUNT_OF(starts)];
        for (size_t j = 0; start[j]; j++)
            code[j] = (uint8_t)start[j];
        const char *fault = decoder_fault(code, sizeof code);
        if (fault)
            fail_msg("%s of %02x %02x %02x %02x %02x", fault, code[0], code[1], code[2], code[3],
                     code[4]);
    }
}
#else
static const uint32_t method[] = {
    0xd503201f, /*  0 nop */
    0xd100c3ff, /*  4 sub sp, sp, 48 */
    0xa9027bfd, /*  8 stp x29, x30, [sp, 32] */
    0x94000400, /* 12 bl */
    0xa9427bfd, /* 16 ldp x29, x30, [sp, 32] */
    0x9100c3ff, /* 20 add sp, sp, 48 */
    0x54000068, /* 24 b.hi 36 */
    0xd65f03c0, /* 28 ret */
    0x94000400, /* 32 bl: a handler, which never returns */
    0x14000400, /* 36 b: the return poll's stub */
    0x14000400, /* 40 b: a call's stub */
    0x14000400, /* 44 b: the deoptimization handler */
};
static const struct method_layout layout = {0, NONE, 12, 40, NONE, {44, NONE}, 48, 16, false};

static void a_method_is_known_at_every_instruction(void **state) {
    (void)state;
    method_frame_describe((const uint8_t *)method, sizeof method, &layout, &steps);
    assert_string_equal(frame_at(4), "sp+0 same same");
    assert_string_equal(frame_at(8), "sp+48 same same");
    assert_string_equal(frame_at(15), "sp+48 -8 -16");
    assert_string_equal(frame_at(28), "sp+0 same same");
    assert_string_equal(frame_at(35), "sp+48 -8 -16");
    assert_string_equal(frame_at(36), "sp+0 same same");
    assert_string_equal(frame_at(40), "sp+48 -8 -16");
    assert_string_equal(frame_at(43), "sp+0 16 same");
}
#endif

static void a_method_that_belies_its_frame_size_is_unknown(void **state) {
    (void)state;
    struct method_layout larger = layout;
    larger.frame_size += 16;
    method_frame_describe((const uint8_t *)method, sizeof method, &larger, &steps);
    for (uint32_t offset = 0; offset < layout.stubs; offset++)
        assert_string_equal(frame_at(offset), "unknown");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_method_is_known_at_every_instruction),
        cmocka_unit_test(a_method_that_belies_its_frame_size_is_unknown),
#if defined(__x86_64__)
        cmocka_unit_test(a_prologue_is_known_behind_a_patched_bang_or_nop),
        cmocka_unit_test(a_patch_over_the_building_of_the_frame_spoils_only_the_prologue),
        cmocka_unit_test(dead_code_spoils_only_itself),
        cmocka_unit_test(stale_bytes_behind_a_dispatch_stub_are_not_read),
        cmocka_unit_test(a_realigned_frame_is_found_by_its_saved_sp),
        cmocka_unit_test(an_adapter_moves_its_return_address),
        cmocka_unit_test(the_decoder_agrees_with_zydis),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
