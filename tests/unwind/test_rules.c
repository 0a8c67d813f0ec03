/* Made-up stacks in generated code, which libperfmap has described. */
#include <stubscope/perfmap.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "profile/runtimes/temporary_files.h"
#include "profile/unwind/machine.h"
#include "profile/unwind/scan.h"
#include "tests/symbolizer/naming.h"
#include "tests/unwind/fixture.h"

#define SLOT_SIZE 64
#define SLOTS 8
#define SP 0x7f0000
#define AT(index) (SP + 8 * (index))

#define CFA(reg, value) \
    { 0, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_##reg, value }
#define SAVED_AT(reg, value) \
    { 0, PERFMAP_FRAME_SAVED, PERFMAP_REG_##reg, value }
#define LOST(reg) \
    { 0, PERFMAP_FRAME_LOST, PERFMAP_REG_##reg, 0 }
#define SIZED(size) CFA(SP, size), SAVED_AT(RETURN, -8)
#define FRAMED CFA(FP, 16), SAVED_AT(RETURN, -8), SAVED_AT(FP, -16)
#define STEPS(...)                                                 \
    (const struct perfmap_frame_step[]){__VA_ARGS__},              \
        sizeof((const struct perfmap_frame_step[]){__VA_ARGS__}) / \
            sizeof(struct perfmap_frame_step)
#define NO_STEPS NULL, 0
#define WORDS(...)                                             \
    .stack = (const uint8_t *)(const uint64_t[]){__VA_ARGS__}, \
    .stack_size = sizeof((const uint64_t[]){__VA_ARGS__})
#define CHAIN(...)                                \
    .addresses = (const uint64_t[]){__VA_ARGS__}, \
    .depth = sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)

static struct perfmap *map;
static struct fixture fixture;
static char *memory;

/* The functions are called a, b, c and so on. This is a pc in the middle of one. */
static uint64_t pc_in(char name) {
    return (uintptr_t)memory + (uint64_t)(name - 'a') * SLOT_SIZE + SLOT_SIZE / 2;
}

static void publish_as(const char *symbol, char name, const struct perfmap_frame_step *steps,
                       size_t count) {
    const struct perfmap_details details = {sizeof details, .frame = steps,
                                            .frame_step_count = count};
    const struct perfmap_symbol code = {.name = symbol,
                                        .code = (void *)(pc_in(name) - SLOT_SIZE / 2),
                                        .size = SLOT_SIZE,
                                        .flags = PERFMAP_UNWIND_FOR_TOOLS,
                                        .details = &details};
    assert_int_equal(perfmap_publish_batch(map, &code, 1), 0);
    process_table_refresh(fixture.processes);
    unwinder_refresh(fixture.unwinder);
}

static void publish(char name, const struct perfmap_frame_step *steps, size_t count) {
    publish_as((char[]){name, '\0'}, name, steps, count);
}

static int set_up(void **state) {
    if (make_folder(state) != 0)
        return -1;
    const struct perfmap_options options = {sizeof options, PERFMAP_SINK_JOURNAL, .dir = *state};
    if (perfmap_open(&options, &map) != 0)
        return -1;
    memory = memory ?: mmap(NULL, SLOTS * SLOT_SIZE, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fixture = fixture_new();
    g_autoptr(GPtrArray) journals = files_matching(*state, "*.journal");
    fixture_map(&fixture, journals->pdata[0], 0x1000, 0x1000, 0);
    fixture_map(&fixture, "", (uintptr_t)memory, SLOTS * SLOT_SIZE, 0);
    return 0;
}

static int tear_down(void **state) {
    fixture_clear(&fixture);
    g_clear_pointer(&map, perfmap_close);
    return remove_folder(state);
}

static struct registers in(char name, uint64_t fp) {
    return (struct registers){pc_in(name), UINT32_MAX, {[REGISTER_SP] = SP, [REGISTER_FP] = fp}};
}

static void run_as(const char *runtime) {
    fixture_map(&fixture, runtime, 0x10000, 0x1000, 0);
}

/* The functions from the innermost. */
static const char *spell(const struct call_stack *stack) {
    static char names[16];
    size_t count = 0;
    for (size_t i = stack->kernel_depth; i < stack->depth && count + 1 < sizeof names; i++)
        names[count++] = (char)('a' + (stack->frames[i].address - (uintptr_t)memory) / SLOT_SIZE);
    names[count] = '\0';
    return names;
}

static const struct call_stack *last;
#define assert_stack(names, expected_end, ...)                         \
    do {                                                               \
        last = fixture_unwind(&fixture, (struct sample){__VA_ARGS__}); \
        assert_string_equal(spell(last), names);                       \
        assert_int_equal(last->end, expected_end);                     \
    } while (0)

static void a_lost_return_address_is_a_root_unless_sp_is_lost_too(G_GNUC_UNUSED void **state) {
    publish('a', STEPS(SIZED(16)));
    publish('b', STEPS(LOST(RETURN)));
    publish('c', STEPS(LOST(RETURN), LOST(SP)));
    assert_stack("ab", STACK_WHOLE, .registers = in('a', 0), WORDS(0, pc_in('b')));
    assert_stack("ac", STACK_CALLER_LOST, .registers = in('a', 0), WORDS(0, pc_in('c')));
}

static void a_caller_must_be_code_and_lie_further_up(G_GNUC_UNUSED void **state) {
    publish('a', STEPS(SIZED(16)));
    publish('b', STEPS(FRAMED));
    assert_stack("a", STACK_BAD_RULES, .registers = in('a', 0), WORDS(0, 0));
    assert_stack("a", STACK_BAD_RULES, .registers = in('a', 0), WORDS(0, AT(1)));
    assert_stack("bb", STACK_BAD_RULES, .registers = in('b', AT(2)),
                 WORDS(0, pc_in('a'), AT(0), pc_in('b')));
}

static void rules_are_those_of_the_time_also_after_a_fork(G_GNUC_UNUSED void **state) {
    publish('b', STEPS(LOST(RETURN)));
    publish('c', STEPS(LOST(RETURN)));
    publish('a', STEPS(SIZED(16)));
    uint64_t before = clock_now_ns();
    const pid_t child = G_MAXINT;
    process_table_apply(fixture.processes, &(struct task_event){TASK_FORK, child, child, before,
                                                                .parent = {getpid(), getpid()}});
#define SAMPLE .registers = in('a', 0), WORDS(0, pc_in('b'), 0, pc_in('c'))
    assert_stack("ab", STACK_WHOLE, SAMPLE);
    publish('a', STEPS(SIZED(32)));
    assert_stack("ac", STACK_WHOLE, SAMPLE);
    assert_stack("ab", STACK_WHOLE, .time = before, SAMPLE);
    assert_stack("ac", STACK_WHOLE, SAMPLE);
    assert_stack("ab", STACK_WHOLE, .pid = child, SAMPLE);
}

static void an_interpreted_frame_gives_its_words_and_its_callers_sp(G_GNUC_UNUSED void **state) {
    const struct perfmap_interpreter range = {
        (void *)(pc_in('a') - SLOT_SIZE / 2),
        SLOT_SIZE,
        {PERFMAP_WORD_ON_STACK, PERFMAP_REG_FP, -16, 1},
        {PERFMAP_WORD_IN_REGISTER, 1, 0, 0},
        PERFMAP_INTERPRETER_CALL_SITE,
    };
    assert_int_equal(perfmap_describe_interpreter(map, &range, 1), 0);
    publish('a', STEPS(FRAMED, SAVED_AT(SP, -24)));
    publish('b', STEPS(SIZED(16)));
    publish('c', STEPS(LOST(RETURN)));
    assert_stack("aabc", STACK_WHOLE, .registers = in('a', AT(2)),
                 WORDS(20, AT(4), AT(6), pc_in('a'), 40, AT(10), 0, pc_in('b'), 0, pc_in('a'), 0,
                       pc_in('c')));
    assert_int_equal(last->frames[0].function, 10);
    assert_int_equal(last->frames[0].flags, STACK_FRAME_HAS_FUNCTION | STACK_FRAME_HAS_POSITION);
    assert_int_equal(last->frames[1].function, 20);
    assert_int_equal(last->frames[1].flags, STACK_FRAME_HAS_FUNCTION | STACK_FRAME_CALL_SITE);
    assert_int_equal(last->frames[2].flags, 0);
}

static void a_frame_may_replace_its_own_pc(G_GNUC_UNUSED void **state) {
    publish('a', STEPS(SIZED(16)));
    publish('b', STEPS(SIZED(32), {40, PERFMAP_FRAME_ADDRESS, PERFMAP_REG_SP, 0},
                       {40, PERFMAP_FRAME_SAVED, PERFMAP_REG_RETURN, 8}));
    publish('c', STEPS(LOST(RETURN)));
    assert_stack("abc", STACK_WHOLE, .registers = in('a', 0),
                 WORDS(0, pc_in('b') + 12, 0, pc_in('b'), 0, pc_in('c')));
    assert_int_equal(last->frames[1].address, pc_in('b') - 1);
    assert_stack("ab", STACK_BAD_RULES, .registers = in('a', 0),
                 WORDS(0, pc_in('b') + 12, 0, pc_in('b') + 12));
}

#define FRAMED_A_AND_B WORDS(7, 7, AT(4), pc_in('b'), 0, pc_in('c'))

static void a_frame_pointer_counts_if_no_return_address_lies_below(G_GNUC_UNUSED void **state) {
    publish('a', NO_STEPS);
    publish('b', NO_STEPS);
    publish('c', STEPS(LOST(RETURN)));
    assert_stack("abc", STACK_WHOLE, .registers = in('a', AT(2)), FRAMED_A_AND_B);
    assert_stack("a", STACK_NO_RULES, .registers = in('a', AT(4)), FRAMED_A_AND_B);
}

static void a_jvm_is_not_unwound_by_frame_pointers(G_GNUC_UNUSED void **state) {
    run_as("/nowhere/libjvm.so");
    publish('a', NO_STEPS);
    assert_stack("a", STACK_NO_RULES, .registers = in('a', AT(2)), FRAMED_A_AND_B);
}

static void node_is_unwound_past_stale_return_addresses(G_GNUC_UNUSED void **state) {
    run_as("/nowhere/node");
    publish('c', STEPS(LOST(RETURN)));
    assert_stack("abc", STACK_WHOLE, .registers = in('a', AT(2)),
                 WORDS(7, pc_in('d'), AT(6), pc_in('b'), pc_in('d'), 7, 0, pc_in('c')));
    struct registers frameless = in('a', AT(2));
#ifdef REGISTER_LINK
    frameless.values[REGISTER_LINK] = pc_in('b');
#endif
    assert_stack("a", STACK_NO_RULES, .registers = frameless, WORDS(pc_in('b'), 7, 0, pc_in('c')));
}

static void a_return_address_in_a_register_leaves_a_doubt(G_GNUC_UNUSED void **state) {
    run_as("/nowhere/node");
    publish('a', NO_STEPS);
    publish('b', NO_STEPS);
    publish('c', STEPS(LOST(RETURN)));
    struct registers registers = in('a', AT(2));
    uint64_t *link = &registers.values[CALL_SIZE ? 2 : 30 % REGISTER_COUNT];
    *link = pc_in('b');
    assert_stack("a", STACK_NO_RULES, .registers = registers, WORDS(7, 7, 0, pc_in('c')));
    *link = pc_in('a');
    assert_stack("ac", STACK_WHOLE, .registers = registers, WORDS(7, 7, 0, pc_in('c')));
}

static void so_it_does_in_code_without_a_name(G_GNUC_UNUSED void **state) {
    run_as("/nowhere/node");
    publish('c', STEPS(LOST(RETURN)));
    struct registers registers = in('a', AT(2));
    registers.values[CALL_SIZE ? 2 : 30 % REGISTER_COUNT] = pc_in('b');
    assert_stack("a", STACK_NO_RULES, .registers = registers, WORDS(7, 7, 0, pc_in('c')));
}

static void a_python_trampoline_has_two_words(G_GNUC_UNUSED void **state) {
    publish('a', STEPS(SIZED(16)));
    publish_as("py::f:x.py", 'b', NO_STEPS);
    publish('c', STEPS(LOST(RETURN)));
    assert_stack("abc", STACK_WHOLE, .registers = in('a', AT(2)),
                 WORDS(0, pc_in('b'), 0, pc_in('c')));
#ifdef __x86_64__
    assert_stack("abc", STACK_WHOLE, .registers = in('a', 0), WORDS(0, pc_in('b'), 0, pc_in('c')));
#endif
}

static void the_kernels_chain_goes_on_as_far_as_it_is_sure(G_GNUC_UNUSED void **state) {
    publish('a', STEPS(FRAMED));
    publish('b', STEPS(FRAMED));
    publish('c', STEPS(SIZED(16)));
    publish('d', STEPS(LOST(RETURN)));
#define CUT .registers = in('a', AT(0)), WORDS(AT(9000), pc_in('b')), .stack_is_cut = true
    assert_stack("abad", STACK_WHOLE, CUT, CHAIN(pc_in('a'), pc_in('b'), pc_in('a'), pc_in('d')));
    assert_stack("abc", STACK_TOO_DEEP, CUT, CHAIN(pc_in('a'), pc_in('b'), pc_in('c'), pc_in('d')));
    assert_stack("c", STACK_NOT_COPIED, .registers = in('c', AT(9000)), WORDS(0),
                 CHAIN(pc_in('c'), pc_in('d')));
    assert_stack("a", STACK_CALLER_LOST, .registers = in('a', SP - 256), WORDS(0),
                 CHAIN(pc_in('a'), pc_in('b'), pc_in('d')));
}

static void
a_stack_ends_before_an_interpreted_frame_that_was_not_copied(G_GNUC_UNUSED void **state) {
    const struct perfmap_interpreter range = {(void *)(pc_in('b') - SLOT_SIZE / 2),
                                              SLOT_SIZE,
                                              {PERFMAP_WORD_ON_STACK, PERFMAP_REG_FP, -16, 0},
                                              .flags = PERFMAP_INTERPRETER_CALL_SITE};
    assert_int_equal(perfmap_describe_interpreter(map, &range, 1), 0);
    publish('a', STEPS(FRAMED));
    publish('b', STEPS(FRAMED));
    assert_stack("a", STACK_TOO_DEEP, CUT, CHAIN(pc_in('a'), pc_in('b'), pc_in('b')));
    assert_stack("b", STACK_NOT_COPIED, .registers = in('b', AT(9000)), WORDS(0),
                 CHAIN(pc_in('b'), pc_in('b')));
    assert_int_equal(last->frames[0].flags, 0);
}

/* perf's DWARF recordings have none, and the kernel makes none from a record that it cannot read.
 */
static void the_lack_of_a_chain_is_no_root(G_GNUC_UNUSED void **state) {
    run_as("/nowhere/node");
    publish('a', STEPS(SIZED(16)));
#define BEYOND .registers = in('a', AT(9000)), WORDS(0, pc_in('b')), .stack_is_cut = true
    assert_stack("ab", STACK_TOO_DEEP, BEYOND, CHAIN(pc_in('a')));
    assert_stack("abc", STACK_WHOLE, BEYOND, CHAIN(pc_in('a'), pc_in('c')));
}

static void a_chain_alone_is_shown_as_it_is(G_GNUC_UNUSED void **state) {
    publish('a', STEPS(FRAMED));
    publish('b', STEPS(SIZED(16)));
    assert_stack("aab", STACK_UNCHECKED, CHAIN(pc_in('a'), pc_in('a'), pc_in('b')));
    assert_false(last->skips_caller);
    assert_stack("ba", STACK_UNCHECKED, CHAIN(pc_in('b'), pc_in('a')));
    assert_true(last->skips_caller);
    assert_stack("ba", STACK_UNCHECKED, CHAIN(pc_in('b'), pc_in('a')), .chain_is_branches = true);
    assert_false(last->skips_caller);
    assert_stack("aa", STACK_CHAIN_CUT, CHAIN(pc_in('a'), pc_in('a')), .chain_is_cut = true);
}

static void samples_without_the_users_registers_or_stack(G_GNUC_UNUSED void **state) {
    const uint64_t kernel = UINT64_C(0xffffffff81000000);
    const uint8_t *empty = (const uint8_t *)"";
    assert_stack("", STACK_WHOLE, .stack = empty, CHAIN(kernel), .kernel_depth = 1);
    assert_stack("", STACK_WHOLE, .stack = empty, CHAIN(kernel, 0x99), .kernel_depth = 1,
                 .registers = {0x99, UINT32_MAX, {0}});
    assert_stack("ab", STACK_32_BIT, .stack = empty, CHAIN(pc_in('a'), pc_in('b'), 7, pc_in('c')));
    publish('a', STEPS(SIZED(16)));
    publish('b', STEPS(CFA(SP, 0), SAVED_AT(RETURN, -8)));
    assert_stack("b", STACK_NOT_COPIED, .registers = in('b', 0), WORDS(0, 0));
    assert_stack("a", STACK_NOT_COPIED, .stack = empty, CHAIN(kernel, pc_in('a')),
                 .kernel_depth = 1, .registers = in('a', 0));
}

#ifdef __x86_64__
void calls_without_a_frame(void);
__asm__(".text; calls_without_a_frame: jno 1f; call calls_without_a_frame; 1: ret");

static void a_return_is_found_past_a_slow_path_that_calls(G_GNUC_UNUSED void **state) {
    fixture_map_libraries(&fixture);
    struct moment now = {process_table_find(fixture.processes, getpid(), TIME_LATEST), TIME_LATEST};
    struct row row;
    assert_true(
        scan_for_row(&(struct scan_request){now, .pc = (uintptr_t)calls_without_a_frame}, &row));
    assert_true(rule_equal(row.cfa, rule_value(REGISTER_SP, 8)));
}
#endif

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_lost_return_address_is_a_root_unless_sp_is_lost_too),
        TEST(a_caller_must_be_code_and_lie_further_up),
        TEST(rules_are_those_of_the_time_also_after_a_fork),
        TEST(an_interpreted_frame_gives_its_words_and_its_callers_sp),
        TEST(a_frame_may_replace_its_own_pc),
        TEST(a_frame_pointer_counts_if_no_return_address_lies_below),
        TEST(a_jvm_is_not_unwound_by_frame_pointers),
        TEST(node_is_unwound_past_stale_return_addresses),
        TEST(a_return_address_in_a_register_leaves_a_doubt),
        TEST(so_it_does_in_code_without_a_name),
        TEST(a_python_trampoline_has_two_words),
        TEST(the_kernels_chain_goes_on_as_far_as_it_is_sure),
        TEST(a_stack_ends_before_an_interpreted_frame_that_was_not_copied),
        TEST(the_lack_of_a_chain_is_no_root),
        TEST(a_chain_alone_is_shown_as_it_is),
        TEST(samples_without_the_users_registers_or_stack),
#ifdef __x86_64__
        TEST(a_return_is_found_past_a_slow_path_that_calls),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
