/* The interpreter as a C program uses it, on a class that is spelled out here. */
#include <errno.h>
#include <stubscope/interpreter.h>

#include "classfile/bytecodes.h"
#include "tests/stubgen/stepping.h"

#define U2(value) 0, (value)
#define TEXT(...) 1, U2(BYTE_COUNT(__VA_ARGS__)), __VA_ARGS__
#define BYTE_COUNT(...) \
    sizeof(uint8_t[]) { \
        __VA_ARGS__     \
    }
/* static, with a stack of 4 and 2 locals */
#define METHOD(name, descriptor, ...)                                                         \
    U2(8), U2(name), U2(descriptor), U2(1), U2(CODE), 0, 0, U2(12 + BYTE_COUNT(__VA_ARGS__)), \
        U2(4), U2(2), 0, 0, U2(BYTE_COUNT(__VA_ARGS__)), __VA_ARGS__, U2(0), U2(0)

enum constant {
    CLASS_NAME = 1,
    THIS,
    CODE,
    ADD,
    FROM_INT,
    AT0,
    FROM_ARRAY,
    SUM,
    INT,
    SUM_AS_INT,
    SUM_FIELD,
    ADD_FROM_INT,
    ADD_METHOD,
    CONSTANT_COUNT,
};

/* class T {
 *     static int sum;
 *     static int add(int n) { return sum += 60 / n; }
 *     static int at0(int[] a) { return add(a[0]); }
 * } */
// clang-format off
static const uint8_t class_file[] = {
    0xca, 0xfe, 0xba, 0xbe, U2(0), U2(49), U2(CONSTANT_COUNT),
    TEXT('T'), 7, U2(CLASS_NAME), TEXT('C', 'o', 'd', 'e'),
    TEXT('a', 'd', 'd'), TEXT('(', 'I', ')', 'I'), TEXT('a', 't', '0'), TEXT('(', '[', 'I', ')', 'I'),
    TEXT('s', 'u', 'm'), TEXT('I'), 12, U2(SUM), U2(INT), 9, U2(THIS), U2(SUM_AS_INT),
    12, U2(ADD), U2(FROM_INT), 10, U2(THIS), U2(ADD_FROM_INT),
    U2(0), U2(THIS), U2(0), U2(0),
    U2(1), U2(8), U2(SUM), U2(INT), U2(0),
    U2(2),
    METHOD(ADD, FROM_INT, BC_getstatic, U2(SUM_FIELD), BC_bipush, 60, BC_iload_0, BC_idiv, BC_iadd,
           BC_dup, BC_putstatic, U2(SUM_FIELD), BC_ireturn),
    METHOD(AT0, FROM_ARRAY, BC_aload_0, BC_iconst_0, BC_iaload, BC_invokestatic, U2(ADD_METHOD),
           BC_ireturn),
    U2(0),
};
// clang-format on

static struct {
    struct fixture fixture;
    struct stub_class *loaded;
    struct stub_interpreter *interpreter;
    struct stub_problem problem;
    int open_error;
    union stub_value argument, result;
    int call_error;
} t;

static int open_all(__attribute__((unused)) void **state) {
    t.fixture = fixture_open(NULL);
    t.interpreter = NULL;
    assert_int_equal(stub_class_read(class_file, sizeof class_file, &t.loaded, &t.problem), 0);
    t.open_error =
        stub_interpreter_open(t.fixture.generator, t.loaded, NULL, &t.interpreter, &t.problem);
    return 0;
}

static int close_all(__attribute__((unused)) void **state) {
    stub_interpreter_close(t.interpreter);
    stub_class_free(t.loaded);
    fixture_close(&t.fixture);
    return 0;
}

static void need_templates(void) {
    if (t.open_error == -ENOSYS)
        skip_because("the interpreter has no templates for this processor");
    assert_int_equal(t.open_error, 0);
}

static void pass_array(enum stub_type element, int32_t value) {
    struct stub_array *array;
    assert_int_equal(stub_interpreter_new_array(t.interpreter, element, 1, &array), 0);
    stub_array_set(array, 0, (union stub_value){.as_int = value});
    t.argument.as_object = array;
}

static void call_at0(void) {
    t.call_error = stub_interpreter_call(t.interpreter, stub_class_method(t.loaded, 1), &t.argument,
                                         &t.result);
}

static void only_x86_64_has_templates(__attribute__((unused)) void **state) {
#ifdef __x86_64__
    assert_int_equal(t.open_error, 0);
    assert_non_null(stubgen_find_symbol(t.fixture.generator, "T.add"));
#else
    assert_int_equal(t.open_error, -ENOSYS);
    assert_contains(t.problem.text, "no templates for this processor");
#endif
}

static void a_file_cut_anywhere_is_refused_with_the_place(__attribute__((unused)) void **state) {
    for (size_t size = 0; size < sizeof class_file; size++) {
        struct stub_class *loaded = NULL;
        assert_int_equal(stub_class_read(class_file, size, &loaded, &t.problem), -EBADMSG);
        assert_null(loaded);
        assert_contains(t.problem.text, "byte ");
    }
}

static void fields_outlive_calls_and_exceptions(__attribute__((unused)) void **state) {
    need_templates();
    pass_array(STUB_TYPE_INT, 2);
    call_at0();
    assert_int_equal(t.result.as_int, 30);

    pass_array(STUB_TYPE_INT, 0);
    call_at0();
    assert_int_equal(t.call_error, -ECANCELED);
    const struct stub_exception *thrown = stub_interpreter_exception(t.interpreter);
    assert_string_equal(thrown->name, "java.lang.ArithmeticException");
    assert_int_equal(thrown->frame_count, 2);
    assert_string_equal(thrown->frames[0].method->symbol, "T.add");

    pass_array(STUB_TYPE_INT, 5);
    call_at0();
    assert_int_equal(t.call_error, 0);
    assert_int_equal(t.result.as_int, 42);
}

static void an_array_of_another_type_is_refused(__attribute__((unused)) void **state) {
    need_templates();
    pass_array(STUB_TYPE_BYTE, 1);
    call_at0();
    assert_int_equal(t.call_error, -EINVAL);
}

static void a_method_of_another_class_is_refused(__attribute__((unused)) void **state) {
    need_templates();
    struct stub_class *other;
    assert_int_equal(stub_class_read(class_file, sizeof class_file, &other, &t.problem), 0);
    t.argument.as_int = 1;
    assert_int_equal(
        stub_interpreter_call(t.interpreter, stub_class_method(other, 0), &t.argument, &t.result),
        -EINVAL);
    stub_class_free(other);
}

static void calls_and_throws_unwind_at_each_instruction(__attribute__((unused)) void **state) {
    need_templates();
    for (int32_t divisor = 0; divisor < 2; divisor++) {
        pass_array(STUB_TYPE_INT, divisor);
        assert_unwinds_throughout(&t.fixture, call_at0);
        assert_int_equal(t.call_error, divisor ? 0 : -ECANCELED);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_all, close_all)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(only_x86_64_has_templates),
        TEST(a_file_cut_anywhere_is_refused_with_the_place),
        TEST(fields_outlive_calls_and_exceptions),
        TEST(an_array_of_another_type_is_refused),
        TEST(a_method_of_another_class_is_refused),
        TEST(calls_and_throws_unwind_at_each_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
