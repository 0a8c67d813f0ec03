/* Unwinding at every instruction of every routine, with calls that together reach them all. */
#include <fenv.h>

#include "tests/stubgen/stepping.h"
#include "tests/stubgen/throwing.h"

enum {
    LONG_RANGE = 32768,
    /* Makes a destination that lies elsewhere in its page than the source. */
    APART = 2 * LONG_RANGE + 2048,
};

static _Alignas(64) uint8_t arena[4 * LONG_RANGE];

/* Integer and pointer arguments travel alike, so one type of call serves most routines. */
typedef void any_routine(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                         uintptr_t, uintptr_t);

static struct {
    any_routine *routine;
    uintptr_t arguments[8];
} next_call;

static void make_call(void) {
    const uintptr_t *v = next_call.arguments;
    next_call.routine(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]);
}

#define STEP(f, code, ...)                                                                 \
    (next_call = (__typeof__(next_call)){(any_routine *)(uintptr_t)(code), {__VA_ARGS__}}, \
     assert_unwinds_throughout(f, make_call))
#define AT(offset) ((uintptr_t)arena + (offset))

static void do_nothing(void) {}

static void assert_routines_stepped(const struct fixture *f, const char *const *name_parts) {
    const struct stub_descriptor *stub;
    for (size_t i = 1; (stub = stubgen_find_index(f->generator, i)); i++)
        for (const char *const *part = name_parts; *part; part++)
            if (strstr(stub->name, *part))
                assert_all_stepped(stub);
    forget_steps();
}

static const char *const array_names[] = {"arraycopy", "_fill", "copy_", NULL};
static const char *const crc_names[] = {"CRC32", NULL};
static const char *const atomic_names[] = {"atomic_", NULL};

static void step_array_routines(const struct fixture *f, const struct stub_array_routines *routines,
                                enum stub_element element) {
    static const size_t sizes[] = {0, 1, 2, 4, 8, 16, 24, 40, 72, 136, 264, 520, 1032};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        size_t count = sizes[i] >> element;
        STEP(f, routines->disjoint_arraycopy, AT(0), AT(APART), count);
        STEP(f, routines->arraycopy, AT(0), AT(0), count);
        STEP(f, routines->fill, AT(0), 1, count);
    }
    STEP(f, routines->arraycopy, AT(0), AT(8), 1032 >> element);
    STEP(f, routines->arraycopy, AT(0), AT(APART), 1032 >> element);

    /* Steps are slow, so ranges are only as long as they must be. */
    const struct stub_descriptor *disjoint =
        stubgen_find_address(f->generator, (uintptr_t)routines->disjoint_arraycopy);
    for (size_t size = LONG_RANGE / 4; size <= LONG_RANGE && !is_all_stepped(disjoint); size *= 2) {
        STEP(f, disjoint->begin, AT(0), AT(APART), size >> element);
        STEP(f, disjoint->begin, AT(8), AT(0), size >> element);
    }
}

static struct {
    const struct stub_descriptor *stub;
    size_t at_begin, inside;
} visits;

static void count_visit(const ucontext_t *context) {
    uintptr_t pc = machine_pc(context);
    visits.at_begin += pc == visits.stub->begin;
    visits.inside += pc > visits.stub->begin && pc < visits.stub->end;
}

static void a_conjoint_copy_goes_on_past_the_disjoint_probe_point(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_with_routines("");
    visits.stub = stubgen_find_symbol(f.generator, "StubRoutines::jbyte_disjoint_arraycopy");
    next_call =
        (__typeof__(next_call)){(any_routine *)(uintptr_t)f.routines->array[STUB_JBYTE].arraycopy,
                                {AT(0), AT(APART), 1032}};
    machine_step_through(f.generator, make_call, count_visit);
    assert_int_equal(visits.at_begin, 0);
    assert_int_not_equal(visits.inside, 0);
}

static void step_arrays(const struct fixture *f) {
    for (enum stub_element element = STUB_JBYTE; element < STUB_ELEMENTS; element++) {
        step_array_routines(f, &f->routines->array[element], element);
        step_array_routines(f, &f->routines->arrayof[element], element);
    }
    static const size_t sizes[] = {3, 100, 3000, LONG_RANGE};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const struct stub_descriptor *stub;
        assert_int_equal(stubgen_generate_copy(f->generator, sizes[i], &stub), 0);
        STEP(f, stub->begin, AT(0), AT(APART));
        if (!is_all_stepped(stub))
            STEP(f, stub->begin, AT(0), AT(LONG_RANGE + 8));
    }
    assert_routines_stepped(f, array_names);
}

static void step_crcs(const struct fixture *f) {
    static const size_t sizes[] = {0, 31, 63, 255, 1535};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        STEP(f, f->routines->updateBytesCRC32, 0, AT(1), sizes[i]);
        STEP(f, f->routines->updateBytesCRC32C, 0, AT(1), sizes[i]);
    }
    assert_routines_stepped(f, crc_names);
}

static void step_atomics(const struct fixture *f) {
    const struct stub_descriptor *stub;
    for (size_t i = 1; (stub = stubgen_find_index(f->generator, i)); i++) {
        for (uintptr_t expected = 0; expected < 2 && strstr(stub->name, "atomic_"); expected++) {
            memset(arena, 0, 8);
            STEP(f, stub->begin, 1, AT(0), expected);
        }
    }
    assert_routines_stepped(f, atomic_names);
}

static void copies_and_fills_unwind(void **state) {
    (void)state;
    at_each_feature_level("StubRoutines::jbyte_disjoint_arraycopy", step_arrays);
}

static void crcs_unwind(void **state) {
    (void)state;
    at_each_feature_level("StubRoutines::updateBytesCRC32C", step_crcs);
}

static void atomics_unwind(void **state) {
    (void)state;
    at_each_feature_level("StubRoutines::atomic_add", step_atomics);
}

static void step_call_stub(const struct fixture *f, enum stub_type type, stub_code entry_point,
                           uintptr_t method, struct stub_thread *thread) {
    STEP(f, f->routines->call_stub, 0, AT(0), type, method, (uintptr_t)entry_point, AT(64), type,
         (uintptr_t)thread);
}

static void step_exceptions(const struct fixture *f) {
    struct throwing t = generate_throwing(f);
    step_call_stub(f, STUB_TYPE_INT, t.outer, AT(0), &t.thread);
    t.thread.find_handler = drop_then_handle;
    t.frames_to_drop = 1;
    step_call_stub(f, STUB_TYPE_INT, t.outer, AT(0), &t.thread);
    print_message("The next line is expected.\n");
    step_call_stub(f, STUB_TYPE_INT, t.thrower, 0, &t.thread);
}

static bool is_checked_above(const struct stub_descriptor *stub) {
    const char *const *lists[] = {array_names, crc_names, atomic_names};
    for (size_t i = 0; i < COUNT(lists); i++)
        for (const char *const *part = lists[i]; *part; part++)
            if (strstr(stub->name, *part))
                return true;
    return false;
}

static void all_other_routines_unwind(void **state) {
    (void)state;
    AUTO_FIXTURE f = fixture_with_routines("");
    STEP(&f, f.routines->fence, 0);
    STEP(&f, f.routines->flush_icache, AT(0), 256);
    STEP(&f, stubgen_find_symbol(f.generator, "VM_Version::get_cpu_info_stub")->begin, AT(0));
    for (enum stub_type type = STUB_TYPE_VOID; type <= STUB_TYPE_OBJECT; type++)
        step_call_stub(&f, type, do_nothing, 0, NULL);
    feenableexcept(FE_DIVBYZERO);
    step_call_stub(&f, STUB_TYPE_VOID, do_nothing, 0, NULL);
    fedisableexcept(FE_DIVBYZERO);
    step_exceptions(&f);

    const struct stub_descriptor *stub;
    const char *signatures[] = {"()V", "(IJD)D", "(ZBCSIJJJJJFDFDFDFDFD)B"};
    for (size_t i = 0; i < COUNT(signatures); i++) {
        assert_int_equal(stubgen_generate_adapter(f.generator, signatures[i], &stub), 0);
        STEP(&f, stub->begin, (uintptr_t)do_nothing, AT(64), AT(0));
    }
    for (size_t i = 1; (stub = stubgen_find_index(f.generator, i)); i++)
        if (!is_checked_above(stub) && strcmp(stub->group, "Test") != 0)
            assert_all_stepped(stub);
    forget_steps();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_and_fills_unwind),
        cmocka_unit_test(a_conjoint_copy_goes_on_past_the_disjoint_probe_point),
        cmocka_unit_test(crcs_unwind),
        cmocka_unit_test(atomics_unwind),
        cmocka_unit_test(all_other_routines_unwind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
