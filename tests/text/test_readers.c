#include <string.h>

#include "profile/text/formats.h"
#include "profile/text/perf_script.h"
#include "profile/text/text.h"
#include "tests/support/unit.h"

static FILE *open_text(const char *text) {
    return fmemopen((char *)text, strlen(text), "r");
}

struct describer {
    struct script_consumer consumer;
    GString *text;
};

static void describe_sample(struct script_consumer *consumer, const struct script_sample *sample) {
    GString *text = ((struct describer *)consumer)->text;
    g_string_append_printf(text, "%s|%d/%d|%" G_GUINT64_FORMAT "|%" G_GUINT64_FORMAT "|%s",
                           sample->thread, sample->pid, sample->tid, sample->time_ns,
                           sample->period, sample->event);
    for (const struct script_frame *f = sample->frames; f && f < sample->frames + sample->depth;
         f++)
        g_string_append_printf(text, " {%" G_GINT64_MODIFIER "x|%s|%s}", f->address,
                               f->symbol ? f->symbol : "?",
                               f->inlined ? "inlined"
                               : f->file  ? f->file
                                          : "?");
}

static void assert_parsed(const char *text, const char *expected) {
    g_autoptr(GString) description = g_string_new(NULL);
    struct describer describer = {{describe_sample}, description};
    g_autoptr(Profile) profile = profile_new();
    FILE *stream = open_text(text);
    g_autoptr(Lines) lines = lines_new(stream, "text");
    parse_script_lines(lines, &describer.consumer);
    assert_true(lines_finish(lines, profile, NULL));
    fclose(stream);
    assert_string_equal(description->str, expected);
    assert_int_equal(profile_notes(profile)->len, 0);
}

static void headers_of_every_layout(G_GNUC_UNUSED void **state) {
    static const char *const layouts[][2] = {
        {"dd 29776 6.771979:   10101010 cpu-clock: ",
         "dd|29776/29776|6771979000|10101010|cpu-clock"},
        {"java 19983 cycles:", "java|19983/19983|0|0|cycles"},
        {"sum 21 [001] 14.5:       cycles: ", "sum|21/21|14500000000|0|cycles"},
        {"C2 CompilerThre 7/9 [000] 1.000000002: 5 cycles:ppp:",
         "C2 CompilerThre|7/9|1000000002|5|cycles:ppp"},
        {"Worker 1  1234 1.5: 3 cpu/cycles,period=3/u:",
         "Worker 1|1234/1234|1500000000|3|cpu/cycles,period=3/u"},
        {"Worker 1  1234 cycles:", "Worker 1|1234/1234|0|0|cycles"},
        {"java  1234     250000 cycles:", "java|1234/1234|0|250000|cycles"},
        {"java 1/2     250000 cycles:", "java|1/2|0|250000|cycles"},
        {"a: b;c 5 K     1.5: cycles:", "a: b;c|5/5|1500000000|0|cycles"},
        {"#1 worker 5 1.5: cycles:", "#1 worker|5/5|1500000000|0|cycles"},
        {":-1    -1 [002] 1.5: cycles:", ":-1|-1/-1|1500000000|0|cycles"},
        {"sleep 3 [001] 1.5: sched:sched_switch: prev_comm=sleep prev_pid=3",
         "sleep|3/3|1500000000|0|sched:sched_switch"},
        {"ls 3 1.5: 1 page-faults:     7ffd12345678", "ls|3/3|1500000000|1|page-faults"},
        {"   12/13    1.5:", "|12/13|1500000000|0|"},
        {"dd 1234", "dd|1234/1234|0|0|"},
        {"node ", "node|0/0|0|0|"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        g_autofree char *text = g_strconcat(layouts[i][0], "\n\t  a0 f+0x1 (/bin/x)\n", NULL);
        g_autofree char *expected = g_strconcat(layouts[i][1], " {a0|f|/bin/x}", NULL);
        assert_parsed(text, expected);
    }
}

static void frames_keep_their_whole_names(G_GNUC_UNUSED void **state) {
    static const char *const frames[][2] = {
        {"7f72 A::f(int, B*) const (/lib/a.so)", "7f72|A::f(int, B*) const|/lib/a.so"},
        {"\t1 f<void (*)(int)>+0x1f (/a (1)/b (deleted))", "1|f<void (*)(int)>|/a (1)/b (deleted)"},
        {"\t1 (anonymous namespace)::g (/a+0x4000)", "1|(anonymous namespace)::g|/a"},
        {"\t1 RegExp:(a (/b) (/tmp/perf-1.map)", "1|RegExp:(a (/b)|/tmp/perf-1.map"},
        {"\t1 RegExp:a+1 (/tmp/perf-1.map)", "1|RegExp:a+1|/tmp/perf-1.map"},
        {"\t1 f (/a)\n\t2 RegExp:a\nb+0x4 (/b)", "1|f|/a} {2|RegExp:a\nb|/b"},
        {"\t1 Builtin:A builtin (anonymous)", "1|Builtin:A builtin (anonymous)|?"},
        {"\t1 operator+ (inlined)", "1|operator+|inlined"},
        {"\t1 f+0x2\n  a.c:12 (inlined)", "1|f|inlined"},
        {"\t1 f (/a)\n  a.c:12", "1|f|/a"},
        {"\t0 [unknown] ([unknown])", "0|?|?"},
        {"\t1 ([vdso])", "1|?|[vdso]"},
        {"\tffffffff81000000", "ffffffff81000000|?|?"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(frames); i++) {
        g_autofree char *text = g_strconcat("t 1 e:\n", frames[i][0], "\n", NULL);
        g_autofree char *expected = g_strconcat("t|1/1|0|0|e {", frames[i][1], "}", NULL);
        assert_parsed(text, expected);
    }
}

static void samples_without_call_chains(G_GNUC_UNUSED void **state) {
    assert_parsed("      dd 7 1.5:   25 faults:      7fd21a57b7ad add+0x3d (/lib/ld.so)\n",
                  "dd|7/7|1500000000|25|faults {7fd21a57b7ad|add|/lib/ld.so}");
    assert_parsed("dd 7 1.5: 25 faults: 7fd21a57b7ad add+0x3d (/lib/ld.so)\n",
                  "dd|7/7|1500000000|25|faults {7fd21a57b7ad|add|/lib/ld.so}");
    assert_parsed("              dd            401000 main\n", "dd|0/0|0|0| {401000|main|?}");
    assert_parsed("  dd 7 1.5:            401000 main\n", "dd|7/7|1500000000|0| {401000|main|?}");
}

/* Every frame as "name=kind", in the order that the profile met them. */
static void assert_kinds(const char *text, const char *expected) {
    g_autoptr(Profile) profile = profile_new();
    FILE *stream = open_text(text);
    assert_true(text_read(stream, "text", NULL, profile, NULL));
    fclose(stream);
    g_autoptr(GString) kinds = g_string_new(NULL);
    for (frame_id id = 0; id < profile_frame_count(profile); id++) {
        const struct frame *frame = profile_frame_at(profile, id);
        g_string_append_printf(kinds, "%s=%s ", frame->name, frame_kind_name(frame->kind));
    }
    assert_string_equal(g_strchomp(kinds->str), expected);
}

static void kinds_follow_file_address_and_group(G_GNUC_UNUSED void **state) {
    assert_kinds("t 1 e:\n"
                 "\tffffffffc0000000 in_module ([ext4])\n"
                 "\t414b3b old_kernel (/lib/modules/4.1/build/vmlinux)\n"
                 "\t1 clock_gettime ([vdso])\n"
                 "\t1 inner (inlined)\n"
                 "\t1 [unknown] (/usr/lib/libz.so.1)\n"
                 "\t1 [unknown] (/tmp/perf-1.map)\n"
                 "\t1 Fib.fib (/var/tmp/stubscope-0/stubscope-1-00ff-0.elf)\n"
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

static void repeated_stacks_are_kept_once(G_GNUC_UNUSED void **state) {
    enum {
        FUNCTIONS = 5000
    };
    g_autoptr(Profile) profile = profile_new();
    frame_id thread = profile_frame(profile, "thread", FRAME_THREAD);
    for (int i = 0; i < 3 * FUNCTIONS; i++) {
        g_autofree char *name = g_strdup_printf("f\n\xff%d", i % FUNCTIONS);
        stack_id stack = profile_push(profile, EMPTY_STACK, thread);
        stack = profile_push(profile, stack, profile_frame(profile, "main", FRAME_NATIVE));
        stack = profile_push(profile, stack, profile_frame(profile, name, FRAME_COMPILED));
        profile_add_weight(profile, stack, 7, 1);
    }
    assert_int_equal(profile_stack_count(profile), FUNCTIONS + 3);
    const struct stack *last = profile_stack_at(profile, FUNCTIONS + 2);
    assert_string_equal(profile_frame_at(profile, last->frame)->name, "f\\x0a\\xff4999");
    assert_true(last->weight == 21 && last->samples == 3);
    assert_true(profile_totals(profile)->weight == 21 * FUNCTIONS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(headers_of_every_layout),
        cmocka_unit_test(frames_keep_their_whole_names),
        cmocka_unit_test(samples_without_call_chains),
        cmocka_unit_test(kinds_follow_file_address_and_group),
        cmocka_unit_test(kinds_follow_marks),
        cmocka_unit_test(kernel_stack_is_innermost_in_either_order),
        cmocka_unit_test(repeated_stacks_are_kept_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
