/* What reports call a function, whose work a stack is, and what counts as noise. */
#include "profile/model/noise.h"
#include "profile/model/thread_role.h"
#include "profile/view/names.h"
#include "tests/support/text_profile.h"

/* What is written must also read back as it is. */
static void assert_names(const char *text, struct naming naming, const char *expected) {
    const char *inputs[] = {text, expected};
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++) {
        g_autoptr(Profile) profile = read_text(inputs[i]);
        name_functions(profile, NULL, naming);
        assert_written(profile, NULL, expected);
    }
}

static void assert_merged(const char *text, const char *expected) {
    assert_names(text, (struct naming){0}, expected);
}

static void tiers_merge(G_GNUC_UNUSED void **state) {
    assert_merged("a.B.c [tier 3] 1\na.B.c [tier 4, OSR] 2\na.B.c 4\na.B.c [inlined] 8\n",
                  "a.B.c 15\n");
    assert_merged("a.B.c(int) [tier 4] 1\na.B.c(int, long) [native] 2\n",
                  "a.B.c(int) 1\na.B.c(int, long) 2\n");
    assert_merged(
        "JS:~f /a/b.js:1:9 1\nJS:o*f file:///a/b.js:1:9 2\nJS:*f /a/b.js:1:9 [inlined] 4\n",
        "f b.js:1 7\n");
    assert_merged("JS:f-0-liftoff 1\nJS:f-0-turbofan 2\n", "f-0 3\n");
    assert_merged("void [a] A::F()[QuickJitted] 1\nvoid [a] A::F()[OptimizedTier1OSR] 2\n",
                  "A::F() 3\n");
    assert_merged("JSC-Baseline: f#D6Jq2c 1\nJSC-FTL: f#D6Jq2c 2\n", "f#D6Jq2c 3\n");
    assert_merged("julia_solve_35 1\njulia_solve_71 2\n", "solve 3\n");
    assert_merged("main;TRACE-1$main$4 1\nmain;JIT$main 2\n", "main;main [JIT] 3\n");
    assert_merged("f.part.0 1\nf.constprop.1.isra.0 2\nf 4\n", "f 7\n");
    assert_merged("main.part.func1 1\n", "main.part.func1 1\n");
    assert_merged("py::f:/a/20240101.py;$m:f/0 1\n", "py::f:/a/20240101.py;$m:f/0 1\n");
}

static void tiers_stay_apart_on_request(G_GNUC_UNUSED void **state) {
    assert_names("A.f [tier 3] 1\nA.f_[i] 2\nA$$Lambda/0x00007f3c00001c00.run [tier 4] 4\n",
                 (struct naming){.tiers = true},
                 "A$$Lambda.run [tier 4]_[j] 4\nA.f [inlined]_[i] 2\nA.f [tier 3]_[j] 1\n");
}

static void generated_classes_lose_their_numbers(G_GNUC_UNUSED void **state) {
    assert_merged("p.A$$Lambda/0x00007f3c00001c00.run 1\np.A$$Lambda$7/0x0000000800c01000.run "
                  "[tier 1] 2\np.A$$Lambda$12/1175962212.run 4\n",
                  "p.A$$Lambda.run 7\n");
    assert_merged("p/A$$Lambda$3.0x00007f3c00001c00.run 1\n", "p/A$$Lambda.run 1\n");
    assert_merged(
        "p.LambdaForm$DMH/87285178.invoke 1\np.LambdaForm$DMH/0x00007f3c00001c00.invoke 2\n",
        "p.LambdaForm$DMH.invoke 3\n");
    assert_merged("p.$Proxy12.get;p.GeneratedMethodAccessor3.invoke 1\n",
                  "p.$Proxy.get;p.GeneratedMethodAccessor.invoke 1\n");
    assert_merged("jdk.proxy2.$Proxy7.get 1\njdk.proxy3.$Proxy9.get 2\n",
                  "jdk.proxy.$Proxy.get 3\n");
    assert_merged("p.A$$EnhancerBySpringCGLIB$$8f3a1c2d.get;p.A$HibernateProxy$Xk3TqLm9.get 1\n",
                  "p.A$$EnhancerBySpringCGLIB.get;p.A$HibernateProxy.get 1\n");
    const char *written_by_people =
        "p.A$1.run;p.A.lambda$main$0;p.Accessor2.get;p.A$Proxy2.get 1\n";
    assert_merged(written_by_people, written_by_people);
}

static void assert_compared(const char *before, const char *after, const char *expected) {
    g_autoptr(Profile) profile = read_text(after), base = read_text(before);
    name_functions(profile, base, (struct naming){0});
    assert_written(profile, base, expected);
}

static void
overloads_compare_as_their_sum_with_a_name_that_has_no_parameters(G_GNUC_UNUSED void **state) {
    const char *apart = "a.B.c(int) 1\na.B.c(long) [tier 3] 2\nf (a.c) 4\n";
    assert_compared("a.B.c [tier 4] 8\nf 16\n", apart, "a.B.c 8 3\nf 16 4\n");
    assert_compared(apart, "a.B.c 8\nf 16\n", "a.B.c 3 8\nf 4 16\n");
    assert_compared("a.B.c(int) 8\n", "a.B.c(long) 1\n", "a.B.c(int) 8 0\na.B.c(long) 0 1\n");
    assert_compared("f 8\n", "f 1\nf(int) 2\n", "f 8 1\nf(int) 0 2\n");
}

static void scripts_show_what_tells_them_apart(G_GNUC_UNUSED void **state) {
    assert_merged(
        "JS:*f /x/a/lib/i.js:1:2 1\nJS:*f /x/b/lib/i.js:1:2 2\nJS:*g /x/a/lib/i.js:5:2 4\n",
        "f a/lib/i.js:1 1\nf b/lib/i.js:1 2\ng i.js:5 4\n");
    assert_merged("JS:* /min.js:1:20 1\nJS:^ /min.js:1:300 2\n",
                  "(anonymous) min.js:1:20 1\n(anonymous) min.js:1:300 2\n");
    assert_merged("JS:*f i.js:1:2 1\nJS:*f /a/i.js:1:2 2\n", "f a/i.js:1 2\nf i.js:1 1\n");
    assert_merged("JS:*f /a/i.js:1:2 1\nJS:*f /x/a/i.js:1:2 2\n",
                  "f /a/i.js:1 1\nf x/a/i.js:1 2\n");
    assert_merged("JS:*get a b /my app/i.js:1:2;JS:~f node:internal/url:3:4 1\n",
                  "get a b i.js:1;f node:internal/url:3 1\n");
    assert_compared("JS:^f /old/app.js:1:9 2\n", "JS:*f /new/app.js:1:2 1\n", "f app.js:1 2 1\n");
}

static void lines_end_the_frames_that_have_one(G_GNUC_UNUSED void **state) {
    g_autoptr(Profile) profile = profile_new();
    stack_id root =
        profile_push(profile, EMPTY_STACK, profile_add_named(profile, "t", FRAME_THREAD));
    for (uint32_t line = 0; line < 2; line++) {
        struct frame frames[] = {
            {profile_add_function(profile, "A.g", FRAME_INLINED), .line = line},
            {profile_add_function(profile, "A.f [tier 4]", FRAME_COMPILED), .line = 7}};
        location_id top =
            profile_add_location(profile, &(struct location){.frame_count = 2, .frames = frames});
        profile_add_sample(profile, (struct profile_sample){
                                        .weight = 1, .stack = profile_push(profile, root, top)});
    }
    name_functions(profile, NULL, (struct naming){.lines = true});
    assert_written(profile, NULL, "t;A.f:7;A.g 1\nt;A.f:7;A.g:1 1\n");
}

static void assert_kinds(const struct profile *profile, const char *expected) {
    g_autoptr(GString) kinds = g_string_new(NULL);
    for (stack_id id = 1; id < profile->stacks.stacks->len; id++)
        g_string_append_printf(
            kinds, "%s ",
            frame_kind_name(
                profile_function(profile, profile_top(profile, id)->frames->function)->kind));
    assert_string_equal(g_strchomp(kinds->str), expected);
}

static void folded_stacks_get_their_kinds_and_threads_back(G_GNUC_UNUSED void **state) {
    g_autoptr(Profile) base = read_text(
        "main;clone3;main;a.B.<init>(int);f a.js:1;Init.part.0;sync.Mutex.Lock;vfs_read 1\n");
    assert_kinds(base, "thread native native compiled compiled native native native");
    g_autoptr(Profile) profile = profile_new();
    profile_add_function(profile, "vfs_read", FRAME_KERNEL);
    profile_add_function(profile, "main", FRAME_THREAD);
    name_functions(profile, base, (struct naming){0});
    assert_kinds(base, "thread native native compiled compiled native native kernel");

    g_autoptr(Profile) without_threads = read_text("clone3;start_thread;work 1\n");
    assert_kinds(without_threads, "native native native");
}

static void roles_follow_threads_and_frames(G_GNUC_UNUSED void **state) {
    g_autoptr(Profile) profile = read_text(
        "main;clone3;A.f 1\nC2 CompilerThread;clone3 1\nGC Thread#3;clone3 1\nVM Thread;clone3 1\n"
        "VM Thread;clone3;VM_GenCollectForAllocation::doit;memcpy 1\n"
        "node;_start;f a.js:1;v8::internal::Heap::CollectGarbage;memcpy 1\n"
        "node;clone3;v8::internal::compiler::Typer::Run 1\n");
    const enum thread_role expected[] = {ROLE_APPLICATION, ROLE_COMPILER,  ROLE_COLLECTOR,
                                         ROLE_RUNTIME,     ROLE_COLLECTOR, ROLE_COLLECTOR,
                                         ROLE_COMPILER};
    g_autofree enum thread_role *roles = roles_of_stacks(profile);
    for (guint i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_int_equal(roles[profile_sample(profile, i)->stack], expected[i]);
}

static void a_pool_is_a_name_without_its_last_number(G_GNUC_UNUSED void **state) {
    static const char *const cases[][2] = {
        {"http-nio-8080-exec-17", "http-nio-8080-exec-*"},
        {"GC Thread#0", "GC Thread#*"},
        {"worker[3]", "worker[*]"},
        {"C2 CompilerThread", "C2 CompilerThread"},
        {"", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *pool = thread_pool_name(cases[i][0]);
        assert_string_equal(pool, cases[i][1]);
    }
}

static bool exceeds(double before, double before_samples, double after, double after_samples) {
    return change_exceeds_noise((struct share){before, before_samples},
                                (struct share){after, after_samples});
}

static void noise_depends_on_the_samples(G_GNUC_UNUSED void **state) {
    assert_false(exceeds(0.10, 100, 0.20, 100));
    assert_true(exceeds(0.10, 1000, 0.20, 1000));
    assert_false(exceeds(1.0 / 87, 87, 0, 3667));
    assert_false(exceeds(0.002, 16000, 0.010, 16000)); /* a burst of page faults */
    assert_true(exceeds(0.002, 1e6, 0.010, 1e6));
    assert_false(exceeds(0.50, 1e6, 0.52, 1e6));
    assert_false(exceeds(0, 0, 1, 1000));
    assert_false(exceeds(1, 1, 0.05, 3667));
}

static void rows_of_periods_count_as_samples(G_GNUC_UNUSED void **state) {
    /* perf begins with a period of one cycle. */
    g_autoptr(GString) text = g_string_new("first 1\nhot 8999999\n");
    for (int i = 0; i < 10; i++)
        g_string_append_printf(text, "f%d 100000\n", i);
    g_autoptr(Profile) periods = read_text(text->str), counts = read_text("a 20000\nb 30000\n");
    assert_int_equal(effective_samples(periods), 100);
    assert_int_equal(effective_samples(counts), 50000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiers_merge),
        cmocka_unit_test(tiers_stay_apart_on_request),
        cmocka_unit_test(generated_classes_lose_their_numbers),
        cmocka_unit_test(overloads_compare_as_their_sum_with_a_name_that_has_no_parameters),
        cmocka_unit_test(scripts_show_what_tells_them_apart),
        cmocka_unit_test(lines_end_the_frames_that_have_one),
        cmocka_unit_test(folded_stacks_get_their_kinds_and_threads_back),
        cmocka_unit_test(roles_follow_threads_and_frames),
        cmocka_unit_test(a_pool_is_a_name_without_its_last_number),
        cmocka_unit_test(noise_depends_on_the_samples),
        cmocka_unit_test(rows_of_periods_count_as_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
