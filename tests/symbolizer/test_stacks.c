/* How unwound frames become a profile's stacks, and what the summary says of them. */
#include <stubscope/perfmap.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "profile/symbols/stack_builder.h"
#include "tests/symbolizer/naming.h"

#define CODE_SIZE 64
#define RUNS (STACK_FRAME_HAS_FUNCTION | STACK_FRAME_HAS_POSITION)
#define CALLS (RUNS | STACK_FRAME_CALL_SITE)

static struct perfmap *map;
static uint64_t ldiv_code, return_code;

static int set_up(void **state) {
    if (make_folder(state) != 0)
        return -1;
    const struct perfmap_options options = {sizeof options, PERFMAP_SINK_JOURNAL, .dir = *state};
    static char *memory;
    memory = memory ?: mmap(NULL, 3UL * CODE_SIZE, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ldiv_code = (uintptr_t)memory;
    return_code = ldiv_code + CODE_SIZE;
    return perfmap_open(&options, &map) ||
           perfmap_publish(map, "Interpreter::ldiv", memory, CODE_SIZE) ||
           perfmap_publish(map, "Interpreter::return", memory + CODE_SIZE, CODE_SIZE) ||
           perfmap_publish(map, "Work.run", memory + 2UL * CODE_SIZE, CODE_SIZE);
}

static int tear_down(void **state) {
    g_clear_pointer(&map, perfmap_close);
    return remove_folder(state);
}

static uint64_t publish_function(const char *name, uint64_t id) {
    static const struct perfmap_line lines[] = {{0, 10, "Work.java"}, {4, 11, "Work.java"}};
    const struct perfmap_function function = {name, id, .first_position = 100, .lines = lines,
                                              .line_count = G_N_ELEMENTS(lines)};
    assert_int_equal(perfmap_publish_functions(map, &function, 1), 0);
    return clock_now_ns();
}

static struct stack_builder *begin(struct naming *naming) {
    skip_under_qemu("lists another program in /proc/self");
    map_process(naming, getpid(), 0);
    struct stack_builder *builder = stack_builder_new(naming->processes);
    stack_builder_begin(builder, naming->profile, NAME_NOW);
    return builder;
}

/* Returns the stack behind its thread, with the lines that it has. */
static const char *add(struct stack_builder *builder, const struct profile *profile, uint64_t time,
                       enum stack_end end, struct stack_frame caller, struct stack_frame callee) {
    static struct unwound_sample sample;
    sample = (struct unwound_sample){time, 1, getpid(), getpid(),
                                     .stack = {.depth = 2, .end = end, .frames = {callee, caller}}};
    assert_true(stack_builder_add_unwound(builder, &sample));
    static char text[200];
    *text = '\0';
    for (stack_id id = profile_sample(profile, profile->samples->len - 1)->stack;
         stack_table_at(&profile->stacks, id)->caller;
         id = stack_table_at(&profile->stacks, id)->caller) {
        const struct frame *frame = profile_top(profile, id)->frames;
        g_autofree char *inner = g_strdup(text);
        g_snprintf(text, sizeof text, ";%s%s%.0u%s",
                   profile_function(profile, frame->function)->name, frame->line ? ":" : "",
                   frame->line, inner);
    }
    return text + 1;
}

static void assert_noted(struct stack_builder *builder, const struct profile *profile,
                         const char *pattern) {
    stack_builder_summarize(builder);
    stack_builder_free(builder);
    assert_int_equal(profile->notes->len, 1);
    assert_true(g_pattern_match_simple(pattern, profile->notes->pdata[0]));
}

static void an_interpreted_frame_shows_its_function_of_the_time(G_GNUC_UNUSED void **state) {
    uint64_t before = publish_function("Work.main", 1);
    uint64_t first = publish_function("Work.parse", 2);
    uint64_t second = publish_function("Work.print", 2);
    g_autoptr(Naming) naming = naming_new(LIVE);
    struct stack_builder *builder = begin(naming);
    const struct profile *profile = naming->profile;
    const struct stack_frame caller = {return_code, 1, 100, CALLS}, top = {ldiv_code, 2, 105, RUNS};
    assert_string_equal(add(builder, profile, second, STACK_WHOLE, caller, top),
                        "Work.main:10;Work.print:11;Interpreter::ldiv");
    assert_string_equal(add(builder, profile, first, STACK_WHOLE, caller, top),
                        "Work.main:10;Work.parse:11;Interpreter::ldiv");
    assert_int_equal(profile->totals.unnamed, 0);
    assert_string_equal(add(builder, profile, before, STACK_WHOLE, caller, top),
                        "Work.main:10;[unknown];Interpreter::ldiv");
    assert_int_equal(profile->totals.unnamed, 1);
    assert_noted(builder, profile, "1 unnamed: an interpreter ran a function that*");
}

static void a_java_frame_without_its_method_is_unnamed(G_GNUC_UNUSED void **state) {
    g_autoptr(Naming) naming = naming_new(LIVE);
    struct stack_builder *builder = begin(naming);
    process_table_find(naming->processes, getpid(), TIME_LATEST)->is_jvm = true;
    assert_string_equal(add(builder, naming->profile, clock_now_ns(), STACK_UNCHECKED,
                            (struct stack_frame){.address = return_code},
                            (struct stack_frame){.address = return_code + CODE_SIZE}),
                        "Interpreter::return;Work.run");
    assert_int_equal(naming->profile->totals.unnamed, 1);
    assert_false(naming->profile->info.stacks_unwound);
    assert_noted(builder, naming->profile, "1 unnamed: *--call-graph dwarf*");
}

static void incomplete_stacks_are_counted_where_most_stop(G_GNUC_UNUSED void **state) {
    g_autoptr(Naming) naming = naming_new(LIVE);
    struct stack_builder *builder = begin(naming);
    const struct profile *profile = naming->profile;
    const struct stack_frame one = {.address = return_code}, other = {.address = ldiv_code};
    uint64_t now = clock_now_ns();
    assert_string_equal(add(builder, profile, now, STACK_NO_RULES, one, other),
                        "[incomplete];Interpreter::return;Interpreter::ldiv");
    add(builder, profile, now, STACK_NO_RULES, other, one);
    add(builder, profile, now, STACK_NO_RULES, (struct stack_frame){.address = ldiv_code + 1}, one);
    add(builder, profile, now, STACK_WHOLE, one, other);
    assert_int_equal(profile->totals.incomplete, 3);
    assert_noted(builder, profile, "3 incomplete, 2 of them in Interpreter::ldiv: generated code*");
}

static void a_file_is_known_only_until_another_takes_its_place(G_GNUC_UNUSED void **state) {
    g_autoptr(Naming) naming = naming_new(LIVE);
    struct stack_builder *builder = begin(naming);
    const uint64_t pc = (uintptr_t)publish_function, no_caller[32] = {0};
    struct sample sample = {
        .pid = getpid(),
        .registers = {pc, UINT32_MAX, {[REGISTER_SP] = 0x7f0000}},
        .stack = (const uint8_t *)no_caller,
        .stack_size = sizeof no_caller,
    };
    for (int round = 0; round < 4; round++) {
        if (round == 2)
            apply_map(naming, getpid(), clock_now_ns(), pc, "/gone/other.so");
        stack_builder_begin(builder, naming->profile, NAME_IF_FINAL);
        sample.time = clock_now_ns();
        const struct call_stack *stack = &stack_builder_unwind(builder, &sample)->stack;
        assert_int_equal(stack->end == STACK_NO_FILE, round >= 2);
        const char *names = add(builder, naming->profile, sample.time, STACK_WHOLE,
                                (struct stack_frame){.address = ldiv_code}, stack->frames[0]);
        assert_non_null(strstr(names, round >= 2 ? ";[other.so]" : ";publish_function"));
    }
    stack_builder_free(builder);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_interpreted_frame_shows_its_function_of_the_time),
        TEST(a_java_frame_without_its_method_is_unnamed),
        TEST(incomplete_stacks_are_counted_where_most_stop),
        TEST(a_file_is_known_only_until_another_takes_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
