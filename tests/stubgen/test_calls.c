/* call_stub and adapters, with C functions as their targets, and exceptions. */
#include <fenv.h>
#include <math.h>

#include "tests/stubgen/throwing.h"

static const int64_t wide_step = INT64_C(0x100000001);

struct method {
    size_t parameter_count;
    struct stub_thread *thread;
};

static int64_t weigh_parameters(const struct method *method, const union stub_value *last,
                                struct stub_thread *thread) {
    assert_ptr_equal(thread, method->thread);
    assert_int_equal((uintptr_t)__builtin_frame_address(0) % 16, 0);
    int64_t sum = 0;
    for (size_t i = method->parameter_count; i-- > 0;)
        sum = sum * 31 % 1000003 + last[i].as_long;
    return sum;
}

static void call_stub_pushes_parameters_in_order(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_with_routines("");
    struct stub_thread thread = {0};
    union stub_value parameters[300], result;
    int64_t expected = 0;
    for (size_t count = 0; count < COUNT(parameters); count++) {
        struct method method = {count, &thread};
        f.routines->call_stub(NULL, &result, STUB_TYPE_LONG, &method, (stub_code)weigh_parameters,
                              parameters, count, &thread);
        assert_int_equal(result.as_long, expected);
        parameters[count].as_long = wide_step * (int64_t)count + 3;
        expected = expected * 31 % 1000003 + parameters[count].as_long;
    }
}

static int64_t return_bits(void) {
    return INT64_C(0x1122334455f68701);
}

static float return_float(void) {
    return 1.5F;
}

static double return_double(void) {
    return -2.25;
}

static uintptr_t return_return_address(void) {
    return (uintptr_t)__builtin_return_address(0);
}

static union stub_value call(const struct fixture *f, enum stub_type type, stub_code entry) {
    union stub_value result = {.as_long = -1};
    f->routines->call_stub(NULL, &result, type, NULL, entry, NULL, 0, NULL);
    return result;
}

static void call_stub_stores_the_result_by_type(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_with_routines("");
    stub_code bits = (stub_code)return_bits;
    assert_int_equal(call(&f, STUB_TYPE_VOID, bits).as_long, -1);
    assert_int_equal(call(&f, STUB_TYPE_BOOLEAN, bits).as_int, 1);
    assert_int_equal(call(&f, STUB_TYPE_BYTE, bits).as_int, 1);
    assert_int_equal(call(&f, STUB_TYPE_CHAR, bits).as_int, 0x8701);
    assert_int_equal(call(&f, STUB_TYPE_SHORT, bits).as_int, (int16_t)0x8701);
    assert_int_equal(call(&f, STUB_TYPE_INT, bits).as_long, 0xffffffff55f68701);
    assert_int_equal(call(&f, STUB_TYPE_LONG, bits).as_long, return_bits());
    assert_int_equal(call(&f, STUB_TYPE_OBJECT, bits).as_long, return_bits());
    assert_true(call(&f, STUB_TYPE_FLOAT, (stub_code)return_float).as_float == 1.5F);
    assert_true(call(&f, STUB_TYPE_DOUBLE, (stub_code)return_double).as_double == -2.25);
    assert_int_equal(call(&f, STUB_TYPE_LONG, (stub_code)return_return_address).as_long,
                     (uintptr_t)f.routines->call_stub_return_address);
}

__attribute__((noinline)) static double third(void) {
    volatile double one = 1, three = 3;
    return one / three;
}

static double third_then_round_down(void) {
    volatile double result = fegetround() == FE_TONEAREST ? third() : 0;
    fesetround(FE_DOWNWARD);
    return result;
}

static void call_stub_keeps_the_callers_rounding_mode(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_with_routines("");
    volatile double nearest = third();
    fesetround(FE_UPWARD);
    volatile double inside = call(&f, STUB_TYPE_DOUBLE, (stub_code)third_then_round_down).as_double;
    volatile double after = third();
    int mode = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(mode, FE_UPWARD);
    assert_true(inside == nearest);
    assert_true(after > nearest);
}

/* On x86-64 long double is the x87's, which has a control word of its own. */
static double divide_by_zero(void) {
    volatile long double zero = 0;
    return (double)(1 / zero) + 1 / (double)zero;
}

static void call_stub_masks_the_callers_traps(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_with_routines("");
    feclearexcept(FE_ALL_EXCEPT);
    if (feenableexcept(FE_DIVBYZERO) < 0)
        print_message("This processor has no floating-point traps.\n");
    int enabled = fegetexcept();
    double quotient = call(&f, STUB_TYPE_DOUBLE, (stub_code)divide_by_zero).as_double;
    volatile long double after = quotient;
    int still_enabled = fegetexcept();
    fedisableexcept(FE_ALL_EXCEPT);
    assert_true(after == INFINITY);
    assert_int_equal(still_enabled, enabled);
}

static void an_exception_without_a_handler_is_left_pending(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_with_routines("");
    struct throwing t = generate_throwing(&f);
    char exception;
    assert_ptr_equal(throw_through(&t, t.thrower, &exception), &t);
    assert_ptr_equal(t.thread.pending_exception, &exception);
    assert_ptr_equal(throw_through(&t, t.outer, &exception), &t);
    assert_ptr_equal(t.thread.pending_exception, &exception);

    t.thread.find_handler = drop_then_handle;
    t.frames_to_drop = 2;
    assert_ptr_equal(throw_through(&t, t.outer, &exception), &t);
    assert_ptr_equal(t.thread.pending_exception, &exception);
    assert_int_equal(t.asked, 2);
    assert_string_equal(stubgen_find_address(f.generator, t.return_addresses[0])->name, "inner");
    assert_string_equal(stubgen_find_address(f.generator, t.return_addresses[1])->name, "outer");
}

static void the_nearest_handler_takes_an_exception(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_with_routines("");
    struct throwing t = generate_throwing(&f);
    char exception;
    t.thread.find_handler = drop_then_handle;
    for (t.frames_to_drop = 0; t.frames_to_drop < 2; t.frames_to_drop++) {
        assert_ptr_equal(throw_through(&t, t.outer, &exception), &exception);
        assert_null(t.thread.pending_exception);
        assert_int_equal(t.asked, t.frames_to_drop + 1);
    }
}

static union stub_value adapt(const struct fixture *f, const char *signature, stub_code function,
                              const union stub_value *parameters) {
    const struct stub_descriptor *stub = NULL;
    assert_int_equal(stubgen_generate_adapter(f->generator, signature, &stub), 0);
    union stub_value result = {.as_long = -1};
    ((stub_adapter *)stub->begin)(function, parameters, &result);
    return result;
}

static double mix(int32_t i, int64_t j, double d) {
    return i * 100 + (double)j + d;
}

/* More of each kind than any processor has registers for. */
static int8_t take_many(bool z, int8_t b, uint16_t c, int16_t s, int32_t i, int64_t j,
                        const char *text, float f0, double d1, float f2, double d3, float f4,
                        double d5, float f6, double d7, float f8, int8_t b2, double d9, int16_t s2,
                        int64_t j2) {
    char seen[256];
    snprintf(seen, sizeof seen, "%d %d %d %d %d %ld %s %g %g %g %g %g %g %g %g %g %d %g %d %ld", z,
             b, c, s, i, j, text, f0, d1, f2, d3, f4, d5, f6, d7, f8, b2, d9, s2, j2);
    assert_string_equal(seen, "1 -2 65533 -4 -5 4294967297 text 0.5 1.5 2.5 3.5 4.5 5.5 6.5 7.5 "
                              "8.5 -6 9.5 -7 -4294967297");
    assert_int_equal((uintptr_t)__builtin_frame_address(0) % 16, 0);
    return -8;
}

static void adapters_call_c_functions(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_open(NULL);
    union stub_value few[] = {{.as_int = -3}, {.as_long = wide_step}, {.as_double = 0.5}};
    assert_true(adapt(&f, "(IJD)D", (stub_code)mix, few).as_double == mix(-3, wide_step, 0.5));
    assert_true(adapt(&f, "()F", (stub_code)return_float, NULL).as_float == 1.5F);
    assert_int_equal(adapt(&f, "()V", (stub_code)return_bits, NULL).as_long, -1);
    assert_int_equal(adapt(&f, "()[[I", (stub_code)return_bits, NULL).as_long, return_bits());

    char text[] = "text";
    union stub_value many[] = {
        {.as_int = 1},      {.as_int = -2},         {.as_int = 65533},   {.as_int = -4},
        {.as_int = -5},     {.as_long = wide_step}, {.as_object = text}, {.as_float = 0.5F},
        {.as_double = 1.5}, {.as_float = 2.5F},     {.as_double = 3.5},  {.as_float = 4.5F},
        {.as_double = 5.5}, {.as_float = 6.5F},     {.as_double = 7.5},  {.as_float = 8.5F},
        {.as_int = -6},     {.as_double = 9.5},     {.as_int = -7},      {.as_long = -wide_step},
    };
    assert_int_equal(
        adapt(&f, "(ZBCSIJLjava/lang/String;FDFDFDFDFBDSJ)B", (stub_code)take_many, many).as_int,
        -8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(call_stub_pushes_parameters_in_order),
        cmocka_unit_test(call_stub_stores_the_result_by_type),
        cmocka_unit_test(call_stub_keeps_the_callers_rounding_mode),
        cmocka_unit_test(call_stub_masks_the_callers_traps),
        cmocka_unit_test(an_exception_without_a_handler_is_left_pending),
        cmocka_unit_test(the_nearest_handler_takes_an_exception),
        cmocka_unit_test(adapters_call_c_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
