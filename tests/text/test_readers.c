#include <string.h>

#include "tests/support/text_profile.h"

/* Every frame as "name=kind", in the order that the profile met them. */
static void assert_kinds(const char *text, const char *expected) {
    g_autoptr(Profile) profile = read_text(text);
    g_autoptr(GString) kinds = g_string_new(NULL);
    for (function_id id = 0; id < profile->functions->len; id++) {
        const struct function *frame = profile_function(profile, id);
        g_string_append_printf(kinds, "%s=%s ", frame->name, frame_kind_name(frame->kind));
    }
    assert_string_equal(g_strchomp(kinds->str), expected);
}

static void kinds_follow_file_address_and_group(G_GNUC_UNUSED void **state) {
    assert_kinds("t 1 1.5: e:\n"
                 "\tffffffffc0000000 in_module ([ext4])\n"
                 "\t414b3b old_kernel (/lib/modules/4.1/build/vmlinux)\n"
                 "\t1 clock_gettime ([vdso])\n"
                 "\t1 inner (inlined)\n"
                 "\t1 [unknown] (/usr/lib/libz.so.1)\n"
                 "\t1 [unknown] (/tmp/perf-1.map)\n"
                 "\t1 Fib.fib (/var/tmp/stubscope-0/stubscope-1-00000000000000ff-0.elf)\n"
                 "\t1 injected (/tmp/jitted-1-2.so)\n"
                 "\t1 Interpreter::iadd (/tmp/perf-1.map)\n"
                 "\t1 StubRoutines::call_stub (/tmp/perf-1.map)\n"
                 "\t1 StubRoutines::initialize (/lib/libjvm.so)\n"
                 "\t1 Builtins_CEntry (/usr/bin/node)\n",
                 "t=thread Builtins_CEntry=stub StubRoutines::initialize=native "
                 "StubRoutines::call_stub=stub Interpreter::iadd=interpreter injected=compiled "
                 "Fib.fib=compiled [unknown]=unnamed [libz.so.1]=unnamed inner=inlined "
                 "clock_gettime=native old_kernel=kernel in_module=kernel");
}

static void kinds_follow_marks(G_GNUC_UNUSED void **state) {
    assert_kinds(
        "main;a_[j];b_[i];Interpreter_[j];StubRoutines::x;c_[k];[unknown];[ambiguous: a] 1",
        "main=native a=compiled b=inlined Interpreter=interpreter StubRoutines::x=stub "
        "c=kernel [unknown]=unnamed [ambiguous: a]=ambiguous");
}

static void kernel_stack_is_innermost_in_either_order(G_GNUC_UNUSED void **state) {
    const char *expected = "dd=thread main=native do_syscall_64=kernel vfs_read=kernel";
    assert_kinds("@[\n    vfs_read+1\n    do_syscall_64+2\n, \n    main+3\n, dd]: 1\n", expected);
    assert_kinds("@[dd, \n    main+3\n, \n    vfs_read+1\n    do_syscall_64+2\n]: 1\n", expected);
}

static void bcc_stacks_are_parted_at_the_kernel(G_GNUC_UNUSED void **state) {
    const char *expected = "dd=thread main=native enter=kernel leaf=kernel";
    assert_kinds(" leaf\n enter\n --\n main\n -                dd (1)\n 1", expected);
    assert_kinds(" leaf_[k]\n enter_[k]\n main\n -                dd (1)\n 1", expected);
    assert_kinds(
        " leaf+0x1 [ext4]\n enter+0x2 [kernel]\n main+0x3 [dd]\n -                dd (1)\n 1",
        expected);
    assert_kinds(" leaf\n do_syscall_64\n main\n -                dd (1)\n 1",
                 "dd=thread main=native do_syscall_64=kernel leaf=kernel");
}

static void inlined_frames_are_marked(G_GNUC_UNUSED void **state) {
    assert_kinds("t 1 1.5: e:\n\t1 g+0x2\n  a.c:12 (inlined)\n\t1 f+0x2 (/a)\n",
                 "t=thread f=native g=inlined");
    assert_kinds("t 1 1.5: e:\n\t1 A::f->B::g (/tmp/perf-1.map)\n",
                 "t=thread A::f=compiled B::g=inlined");
    assert_kinds("@[\n [inlined] g@a.c:1\n f+2@a.c:2\n]: 1\n", "f=native g=inlined");
}

static void published_names_have_the_symbolizers_kinds(G_GNUC_UNUSED void **state) {
    assert_kinds("t 1 1.5: e:\n"
                 "\t1 py::f:<string> (/tmp/perf-1.map)\n"
                 "\t1 GenerateResolveStub (/tmp/jitted-1-2.so (deleted))\n",
                 "t=thread GenerateResolveStub=stub py::f:<string>=interpreter");
}

static void assert_ids(const char *text, pid_t pid, pid_t tid) {
    g_autoptr(Profile) profile = read_text(text);
    assert_int_equal(profile_sample(profile, 0)->pid, pid);
    assert_int_equal(profile_sample(profile, 0)->tid, tid);
}

static void samples_keep_the_ids_that_were_printed(G_GNUC_UNUSED void **state) {
    assert_ids("t 7/9 [001] 1.5: e:\n\t1 f (/a)\n", 7, 9);
    assert_ids("t 9 1.5: e:\n\t1 f (/a)\n", 0, 9);
    assert_ids("t 1.5: e:\n\t1 f (/a)\n", 0, 0);
    assert_ids(" f\n -                t (7)\n 1", 7, 0);
}

static void repeated_stacks_are_kept_once(G_GNUC_UNUSED void **state) {
    enum {
        FUNCTIONS = 5000
    };
    g_autoptr(Profile) profile = profile_new();
    profile->info.unit = WEIGHT_EVENTS;
    location_id thread = profile_add_named(profile, "thread", FRAME_THREAD);
    for (int i = 0; i < 3 * FUNCTIONS; i++) {
        g_autofree char *name = g_strdup_printf("f\n\xff%d", i % FUNCTIONS);
        stack_id stack = profile_push(profile, EMPTY_STACK, thread);
        stack = profile_push(profile, stack, profile_add_named(profile, "main", FRAME_NATIVE));
        stack = profile_push(profile, stack, profile_add_named(profile, name, FRAME_COMPILED));
        profile_add_sample(profile, (struct profile_sample){.weight = 7, .stack = stack});
    }
    assert_int_equal(profile->stacks.stacks->len, FUNCTIONS + 3);
    stack_id last = FUNCTIONS + 2;
    assert_string_equal(
        profile_function(profile, profile_top(profile, last)->frames->function)->name,
        "f\\x0a\\xff4999");
    for (guint round = 1; round <= 3; round++)
        assert_int_equal(profile_sample(profile, round * FUNCTIONS - 1)->stack, last);
    assert_true(profile->totals.samples == 3 * FUNCTIONS);
    assert_true(profile->totals.weight == 21 * FUNCTIONS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kinds_follow_file_address_and_group),
        cmocka_unit_test(kinds_follow_marks),
        cmocka_unit_test(kernel_stack_is_innermost_in_either_order),
        cmocka_unit_test(bcc_stacks_are_parted_at_the_kernel),
        cmocka_unit_test(inlined_frames_are_marked),
        cmocka_unit_test(published_names_have_the_symbolizers_kinds),
        cmocka_unit_test(samples_keep_the_ids_that_were_printed),
        cmocka_unit_test(repeated_stacks_are_kept_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
