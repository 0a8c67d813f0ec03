#include "tests/support/unit.h"

#include <stdio.h>
#include <stubscope/perfmap.h>

#include "jvmti/agent/blob_kinds.h"
#include "jvmti/agent/load_time.h"
#include "jvmti/agent/names.h"
#include "jvmti/agent/options.h"
#include "jvmti/agent/tracing/method_names.h"
#include "jvmti/method_pattern.h"

#define MILLISECONDS 1000000ULL

static void assert_method(const char *signature, const char *method, size_t room,
                          const char *expected) {
    char name[100];
    format_method(name, room, signature, method);
    assert_string_equal(name, expected);
}

static void methods_are_spelled_as_in_java_and_in_valid_utf8(void **state) {
    (void)state;
    assert_method("Ljava/util/HashMap;", "get", 100, "java.util.HashMap.get");
    assert_method("Lp/A$$Lambda.0x1f;", "run", 100, "p.A$$Lambda/0x1f.run");
    assert_method("LA;", "\xed\xa0\xb5\xed\xb2\xb3", 100, "A.\xf0\x9d\x92\xb3");
    assert_method("LA;", "\xed\xa0\xb5x\xed\xb2\xb3", 100, "A.\xef\xbf\xbdx\xef\xbf\xbd");
    assert_method("LA;", "x\xc0\x80y\xe2\x82", 100, "A.x\xef\xbf\xbdy\xef\xbf\xbd");
    assert_method("LA;", "\xe2\x82\xacx", 5, "A.");

    char file[100];
    format_source_file(file, sizeof file, "Ljava/util/HashMap$Node;", "HashMap.java");
    assert_string_equal(file, "java/util/HashMap.java");
}

static void assert_parameters(const char *descriptor, enum parameter_style style,
                              const char *expected) {
    char name[60] = "f";
    append_parameters(name, sizeof name, descriptor, style);
    assert_string_equal(name, expected);
}

static void parameters_are_spelled_as_in_java(void **state) {
    (void)state;
    assert_parameters("(IJ)V", PARAMETERS_NONE, "f");
    assert_parameters("()Lp/A;", PARAMETERS_SIMPLE, "f()");
    assert_parameters("(BCDFIJSZ)V", PARAMETERS_SIMPLE,
                      "f(byte, char, double, float, int, long, short, boolean)");
    assert_parameters("([[Ljava/util/Map$Entry;LList;[I)V", PARAMETERS_SIMPLE,
                      "f(Map$Entry[][], List, int[])");
    assert_parameters("(Ljava/sql/Date;I)V", PARAMETERS_QUALIFIED, "f(java.sql.Date, int)");
    /* A guarded read of freed memory may give anything. */
    assert_parameters("", PARAMETERS_SIMPLE, "f");
    assert_parameters("([", PARAMETERS_SIMPLE, "f([])");
    assert_parameters("(Lp/A", PARAMETERS_SIMPLE, "f(A)");
}

static void assert_kind(const char *name, const char *blob, enum blob_role role, const char *group,
                        const char *spelled) {
    struct blob_kind kind = blob_kind_of(name, blob);
    assert_int_equal(kind.role, role);
    assert_string_equal(kind.group, group);
    assert_string_equal(kind.name, spelled);
}

static void only_known_blobs_count_as_permanent(void **state) {
    (void)state;
    assert_kind("forward exception", "StubRoutines (1)", BLOB_STUB, "StubRoutines",
                "forward_exception");
    assert_kind("new_instance Runtime1 stub", "", BLOB_PERMANENT, "Runtime1", "new_instance_blob");
    assert_kind("C2 Runtime new_array", "", BLOB_PERMANENT, "OptoRuntime", "new_array_blob");
    assert_kind("itable stub", "vtable chunks", BLOB_CHANGING, "VtableStubs", "itable_stub");
    assert_kind("something new", "something new", BLOB_CHANGING, "CodeBlob", "something_new");
    assert_int_equal(blob_kind_of("StubRoutines (2)", "StubRoutines (2)").role, BLOB_IGNORED);
}

static void assert_one_name(const char *blob, const char *expected, const char *const *names) {
    for (; *names; names++) {
        struct blob_kind kind = blob_kind_of(*names, blob);
        char full[2 * STUB_NAME_SIZE];
        snprintf(full, sizeof full, "%s::%s", kind.group, kind.name);
        assert_string_equal(full, expected);
    }
}

#define ONE_NAME(blob, expected, ...) \
    assert_one_name(blob, expected, (const char *const[]){__VA_ARGS__, NULL})

static void a_stub_has_one_name_on_every_jdk(void **state) {
    (void)state;
    ONE_NAME("StubRoutines (1)", "StubRoutines::call_stub", "call_stub",
             "Stub Generator call_stub_stub", "call_stub_stub (stub gen)");
    ONE_NAME("StubRoutines (1)", "StubRoutines::dlog", "log", "libmLog", "dlog",
             "Stub Generator dlog_stub");
    ONE_NAME("StubRoutines (2)", "StubRoutines::jbyte_arraycopy", "jbyte_conjoint_arraycopy_avx3");
    ONE_NAME("", "OptoRuntime::rethrow_blob", "_rethrow_Java", "C2 Runtime rethrow",
             "C2 Runtime rethrow_blob", "rethrow_blob (C2 runtime)");
    ONE_NAME("", "Runtime1::deoptimize_blob", "deoptimize Runtime1 stub",
             "C1 Runtime deoptimize_blob", "deoptimize_blob (C1 runtime)");
    ONE_NAME("", "SharedRuntime::throw_delayed_StackOverflowError_blob",
             "delayed StackOverflowError throw_exception",
             "throw_delayed_StackOverflowError_blob (shared runtime)");
    ONE_NAME("", "Adapters::I2C_C2I_adapters", "I2C/C2I adapters", "I2C/C2I adapters(0xbb)",
             "I2C/C2I adapters(0xbb000000)@0x00007fcb950469e0", "LLJD", "");
}

static void options_are_matched_whole(void **state) {
    (void)state;
    static struct agent_options options;
    assert_true(options_parse(NULL, &options));
    assert_true(options_parse("dir=/a,,probes,sinks=journal+gdb", &options));
    assert_false(options.probes);
    assert_string_equal(options.dir, "/a,probes");
    assert_int_equal(options.sinks, PERFMAP_SINK_JOURNAL | PERFMAP_SINK_GDB);
    assert_false(options_parse("probes,noprobes", &options));
    assert_string_equal(options.refused, "noprobes");
    assert_false(options_parse("dir=", &options));

    static char endless[2 * PATH_MAX] = "dir=";
    memset(endless + 4, 'x', sizeof endless - 5);
    assert_false(options_parse(endless, &options));
}

static void a_load_is_dated_back_to_when_its_address_fell_free(void **state) {
    (void)state;
    const struct span code = {0x10000, 0x11000};
    load_time_begin(1000 * MILLISECONDS);
    assert_int_equal(load_time_estimate(code, 1005 * MILLISECONDS), 1000 * MILLISECONDS);
    assert_int_equal(load_time_estimate(code, 5000 * MILLISECONDS), 4000 * MILLISECONDS);
    load_time_record_free((struct span){0x10ff0, 0x12000}, 4700 * MILLISECONDS);
    assert_int_equal(load_time_estimate(code, 5000 * MILLISECONDS), 4700 * MILLISECONDS);
    assert_int_equal(load_time_estimate(code, 4701 * MILLISECONDS), 4681 * MILLISECONDS);
}

static void overloads_are_spelled_as_in_java(void **state) {
    (void)state;
    char name[JAVA_NAME_SIZE];
    format_method(name, sizeof name, "Lp/A;", "\xed\xa0\xb5\xed\xb2\xb3");
    append_parameters(name, sizeof name, "(ZZ[[JLp/A$B;[LI;)I", PARAMETERS_QUALIFIED);
    assert_string_equal(name, "p.A.\xf0\x9d\x92\xb3(boolean, boolean, long[][], p.A$B, I[])");
}

static void patterns_match_whole_parts_of_a_method(void **state) {
    (void)state;
    static const char method[] = "com.shop.Cart.a\xc3\xa4(java.lang.String[], long)";
    static const char *const matching[] = {
        method,
        "Cart.a?",
        "shop.Cart.*",
        "com.*.*",
        "*.*",
        "*art.a*(*)",
        "Cart.*(String[],long)",
        "Cart.*( lang.String[] , * )",
        "Cart.*(*, long, *)",
    };
    static const char *const others[] = {
        "art.*",    "Cart.a",  "Cart.a??",         "com.Cart.*",           "*", ".",
        "Cart.*()", "Cart.*(", "Cart.*(String[])", "Cart.*(String, long)", "",  "Cart.*(*, *, int)",
    };
    for (size_t i = 0; i < sizeof matching / sizeof *matching; i++)
        assert_true(method_pattern_matches(matching[i], method));
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        assert_false(method_pattern_matches(others[i], method));
    assert_true(method_pattern_matches("A.b()", "A.b()"));
    assert_false(method_pattern_matches("A.b(int)", "A.b()"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overloads_are_spelled_as_in_java),
        cmocka_unit_test(patterns_match_whole_parts_of_a_method),
        cmocka_unit_test(methods_are_spelled_as_in_java_and_in_valid_utf8),
        cmocka_unit_test(parameters_are_spelled_as_in_java),
        cmocka_unit_test(only_known_blobs_count_as_permanent),
        cmocka_unit_test(a_stub_has_one_name_on_every_jdk),
        cmocka_unit_test(options_are_matched_whole),
        cmocka_unit_test(a_load_is_dated_back_to_when_its_address_fell_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
