#include <errno.h>
#include <time.h>

#include "profile/perf_data.h"
#include "profile/process/threads.h"
#include "profile/sampling/sampler.h"
#include "profile/spool.h"
#include "tests/record/made_up_file.h"
#include "tests/support/unit.h"

#define IDS(pid, tid) ((uint64_t)(tid) << 32 | (pid))
#define APPEND(file, type, misc, ...)                                \
    append_record(file, type, misc, (const uint64_t[]){__VA_ARGS__}, \
                  sizeof((const uint64_t[]){__VA_ARGS__}))
/* Above any pid_max, so that no real process's files are found. */
#define PID 5000000U

static struct profile *read_made_up(const GByteArray *file) {
    int fd = descriptor_with(file->data, file->len);
    struct profile *profile = profile_new();
    assert_true(perf_data_read(fd, "made-up", NULL, profile, NULL));
    close(fd);
    return profile;
}

static double weight_under(const struct profile *profile, const char *thread) {
    double weight = 0;
    for (guint i = 0; i < profile->samples->len; i++) {
        stack_id root = profile_sample(profile, i)->stack;
        while (stack_table_at(&profile->stacks, root)->caller != EMPTY_STACK)
            root = stack_table_at(&profile->stacks, root)->caller;
        if (strcmp(profile_function(profile, profile_top(profile, root)->frames->function)->name,
                   thread) == 0)
            weight += profile_sample(profile, i)->weight;
    }
    return weight;
}

static void records_count_by_their_time_not_their_place(G_GNUC_UNUSED void **state) {
    g_autoptr(GByteArray) file = begin_file(PERF_SAMPLE_PERIOD, 0);
    const uint16_t user = PERF_RECORD_MISC_USER;
    APPEND(file, PERF_RECORD_SAMPLE, user, 0x1000, IDS(PID, PID), 50, 1);
    APPEND(file, PERF_RECORD_SAMPLE, user, 0x1000, IDS(PID, PID + 1), 60, 2);
    APPEND(file, PERF_RECORD_COMM, 0, IDS(PID, PID), 'b', IDS(PID, PID), 40);
    APPEND(file, PERF_RECORD_SAMPLE, user, 0x1000, IDS(PID, PID), 20, 4);
    APPEND(file, PERF_RECORD_FORK, 0, IDS(PID, PID), IDS(PID + 1, PID), 30, IDS(PID, PID), 30);
    APPEND(file, PERF_RECORD_COMM, 0, IDS(PID, PID), 'a', IDS(PID, PID), 10);
    APPEND(file, PERF_RECORD_LOST, 0, 1, 7, IDS(PID, PID), 70);
    g_autoptr(Profile) profile = read_made_up(file);
    assert_int_equal(weight_under(profile, "a"), 2 + 4);
    assert_int_equal(weight_under(profile, "b"), 1);
    assert_int_equal(profile->info.lost_samples, 7);
}

static void a_record_that_lies_about_its_chain_costs_only_itself(G_GNUC_UNUSED void **state) {
    g_autoptr(GByteArray) file = begin_file(PERF_SAMPLE_CALLCHAIN, 0);
    g_autofree char *place = g_strdup_printf("byte %u:", file->len);
    APPEND(file, PERF_RECORD_SAMPLE, 0, 0x1000, IDS(PID, PID), 1, (uint64_t)1 << 61);
    APPEND(file, PERF_RECORD_SAMPLE, 0, 0x1000, IDS(PID, PID), 2, 0);
    g_autoptr(Profile) profile = read_made_up(file);
    assert_int_equal(profile->totals.samples, 1);
    assert_non_null(strstr(profile->notes->pdata[0], place));
}

static void a_chain_without_the_kernel_gets_the_sampled_address(G_GNUC_UNUSED void **state) {
    struct perf_event_attr attr = {
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN,
        .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED,
    };
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    APPEND(bytes, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 0xffff0000, /* counters */ 2, 9, 9,
           9, 9, 9, /* chain */ 3, (uint64_t)PERF_CONTEXT_USER, 0x10, 0x20);
    g_autofree struct address_buffer *buffer = g_new(struct address_buffer, 1);
    struct record record;
    assert_true(record_decode(&attr, bytes->data, buffer, &record));
    assert_int_equal(record.sample.depth, 3);
    assert_int_equal(record.sample.kernel_depth, 1);
    const uint64_t expected[] = {0xffff0000, 0x10, 0x20};
    assert_memory_equal(record.sample.addresses, expected, sizeof expected);
}

static void a_sample_has_its_registers_and_the_stack_behind_them(G_GNUC_UNUSED void **state) {
    struct perf_event_attr attr = {
        .sample_type =
            PERF_SAMPLE_IP | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
    };
#ifdef __x86_64__
    attr.sample_regs_user = 1U << PERF_REG_X86_BX | 1U << PERF_REG_X86_SP | 1U << PERF_REG_X86_IP |
                            1U << PERF_REG_X86_FLAGS | 1U << PERF_REG_X86_R9;
    const struct registers expected = {3, 1U << 3 | 1U << 7 | 1U << 9, {[3] = 1, [7] = 2, [9] = 5}};
#else
    attr.sample_regs_user = 1U | UINT64_C(0xf) << PERF_REG_ARM64_X29;
    const struct registers expected = {5, 1U | 7U << 29, {[0] = 1, [29] = 2, [30] = 3, [31] = 4}};
#endif
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    APPEND(bytes, PERF_RECORD_SAMPLE, 0, 0x10, /* raw */ 4, PERF_SAMPLE_REGS_ABI_64, 1, 2, 3, 4, 5,
           /* stack */ 16, 0x20, 0, 8);
    g_autofree struct address_buffer *buffer = g_new(struct address_buffer, 1);
    struct record record;
    assert_true(record_decode(&attr, bytes->data, buffer, &record));
    assert_memory_equal(&record.sample.registers, &expected, sizeof expected);
    assert_int_equal(record.sample.stack_size, 8);
    assert_false(record.sample.stack_is_cut);
    assert_int_equal(*record.sample.stack, 0x20);
}

static void call_branches_replace_the_walk_of_frame_pointers(G_GNUC_UNUSED void **state) {
    struct perf_event_attr attr = {
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK,
        .branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_HW_INDEX,
    };
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    APPEND(bytes, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 0xffff0000, /* chain */ 5,
           (uint64_t)PERF_CONTEXT_KERNEL, 0xffff0000, (uint64_t)PERF_CONTEXT_USER, 0x18, 0xbad,
           /* branches */ 2, 7, 0x28, 0x10, 0, 0x38, 0x20, 0);
    g_autofree struct address_buffer *buffer = g_new(struct address_buffer, 1);
    struct record record;
    assert_true(record_decode(&attr, bytes->data, buffer, &record));
    const uint64_t expected[] = {0xffff0000, 0x18, 0x29, 0x39};
    assert_int_equal(record.sample.depth, G_N_ELEMENTS(expected));
    assert_memory_equal(record.sample.addresses, expected, sizeof expected);
}

static void a_process_ends_with_its_last_thread(G_GNUC_UNUSED void **state) {
    struct threads *threads = threads_new();
    const struct task_event events[] = {
        {TASK_EXEC, 7, 7, 1, .text = "first"},
        {TASK_FORK, 7, 8, 2, .parent = {7, 7}},
        {TASK_EXIT, 7, 7, 3, .text = NULL},
        {TASK_EXIT, 7, 7, 3, .text = NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        assert_false(threads_apply(threads, &events[i]));
    assert_true(threads_apply(threads, &(struct task_event){TASK_EXIT, 7, 8, 4, .text = NULL}));

    threads_apply(threads, &(struct task_event){TASK_EXEC, 8, 8, 5, .text = "reused"});
    assert_string_equal(threads_name_at(threads, 8, 3), "first");
    assert_string_equal(threads_name_at(threads, 8, 6), "reused");
    threads_free(threads);
}

/* The whole name is published at 10, and the kernel hears of `cut` later. */
static bool keeps(const char *whole, const char *cut, uint64_t delay) {
    struct threads *threads = threads_new();
    threads_apply(threads, &(struct task_event){TASK_EXEC, 7, 7, 1, .text = "java"});
    threads_apply(threads, &(struct task_event){TASK_RENAME, 7, 7, 10 + delay, .text = cut});
    threads_apply(threads, &(struct task_event){TASK_RENAME, 7, 7, 20 + delay, .text = cut});
    assert_true(threads_kept_name(threads, 7, whole, 10, 10));
    assert_false(threads_kept_name(threads, 7, whole, 10, 20 + delay));
    bool is_kept = threads_kept_name(threads, 7, whole, 10, 10 + delay);
    threads_free(threads);
    return is_kept;
}

static void a_whole_name_outlasts_only_its_own_renaming(G_GNUC_UNUSED void **state) {
    assert_true(keeps("worker-running-job-1", "worker-running-", 1));
    assert_true(keeps("reactor.worker-job-1", "reactor..-job-1", 1));
    assert_false(keeps("worker-running-job-1", "worker-idle", 1));
    assert_false(keeps("worker-12", "worker-1", 1));
    assert_false(keeps("worker-running-job-1", "worker-running-", 60000000000));
}

static void a_renamed_thread_keeps_its_inner_id_after_its_end(G_GNUC_UNUSED void **state) {
    struct threads *threads = threads_new();
    pid_t pid = getpid();
    threads_apply(threads, &(struct task_event){TASK_EXEC, pid, pid, 1, .text = "first"});
    assert_int_equal(threads_inner_id(threads, pid, 1), pid);
    /* /proc has no such process. */
    threads_apply(threads, &(struct task_event){TASK_RENAME, INT_MAX, pid, 2, .text = "second"});
    threads_apply(threads, &(struct task_event){TASK_FORK, INT_MAX, pid, 3, .parent = {7, 7}});
    assert_int_equal(threads_inner_id(threads, pid, 2), pid);
    assert_int_equal(threads_inner_id(threads, pid, 3), 0);
    threads_free(threads);
}

static void make_random_sample(GRand *random, struct unwound_sample *sample) {
    size_t depth = (size_t)g_rand_int_range(random, 1, 200);
    sample->time = g_rand_int(random);
    sample->stack.depth = depth = g_rand_int_range(random, 0, 500) ? depth : CALL_STACK_MAX;
    for (size_t i = 0; i < depth; i++)
        sample->stack.frames[i] = (struct stack_frame){
            depth - i, .function = g_rand_int_range(random, 0, 30) == 0 ? sample->time : 0};
}

static void the_spool_gives_back_what_spilled_to_disk(G_GNUC_UNUSED void **state) {
    enum {
        COUNT = 3000
    };
    g_autofree struct unwound_sample *made = g_new0(struct unwound_sample, 1);
    struct spool *spool = spool_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < COUNT; i++) {
        make_random_sample(random, made);
        assert_true(spool_add(spool, made, NULL));
    }
    g_rand_set_seed(random, 1);
    for (int i = 0; i < COUNT; i++) {
        make_random_sample(random, made);
        const struct unwound_sample *sample = spool_next(spool, NULL);
        assert_int_equal(sample->time, made->time);
        assert_int_equal(sample->stack.depth, made->stack.depth);
        for (size_t frame = 0; frame < made->stack.depth; frame++) {
            assert_int_equal(sample->stack.frames[frame].address, made->stack.depth - frame);
            assert_int_equal(sample->stack.frames[frame].function,
                             made->stack.frames[frame].function);
        }
    }
    assert_null(spool_next(spool, NULL));
    spool_free(spool);
}

static void the_queue_keeps_its_order_up_to_its_limit(G_GNUC_UNUSED void **state) {
    static uint8_t stack[SAMPLE_MAX_STACK];
    struct sample_queue *queue = sample_queue_new();
    uint64_t pushed = 0;
    struct sample sample = {.addresses = &pushed, .depth = 1, .stack = stack};
    for (;; pushed++) {
        sample.stack_size = SAMPLE_MAX_STACK - (uint32_t)pushed % 1000;
        stack[sample.stack_size - 1] = (uint8_t)pushed;
        if (!sample_queue_push(queue, &sample))
            break;
    }
    assert_in_range(sample_queue_bytes(queue), SAMPLE_QUEUE_MAX / 10 * 9, SAMPLE_QUEUE_MAX);
    for (uint64_t i = 0; i < pushed; i++, sample_queue_pop(queue)) {
        const struct sample *oldest = sample_queue_peek(queue);
        assert_int_equal(*oldest->addresses, i);
        assert_int_equal(oldest->stack[SAMPLE_MAX_STACK - i % 1000 - 1], (uint8_t)i);
    }
    assert_null(sample_queue_peek(queue));
    assert_true(sample_queue_push(queue, &sample));
    sample_queue_free(queue);
}

static void copies_are_cut_at_a_root_that_is_still_there(G_GNUC_UNUSED void **state) {
    static uint64_t stack[1000] = {[99] = 0x401234};
    struct sample sample = {.tid = 7,
                            .addresses = stack,
                            .registers.values[REGISTER_SP] = 0x7000,
                            .stack = (const uint8_t *)stack,
                            .stack_size = sizeof stack};
    struct sample_queue *queue = sample_queue_new();
    sample_queue_note_root(queue, &sample, 0x7000 + 800);
    sample_queue_push(queue, &sample);
    assert_in_range(sample_queue_peek(queue)->stack_size, 800, 1600);
    sample_queue_pop(queue);
    stack[99]++;
    sample_queue_push(queue, &sample);
    assert_int_equal(sample_queue_peek(queue)->stack_size, sizeof stack);
    sample_queue_free(queue);
}

static int64_t thread_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void a_thread_with_several_events_is_sampled_once(G_GNUC_UNUSED void **state) {
    g_autoptr(GError) error = NULL;
    struct sample_queue *queue = sample_queue_new();
    struct sampler *sampler = sampler_new(
        (struct sampling_options){.frequency = 1000, .start = START_AT_ONCE}, queue, &error);
    if (!sampler) {
        sample_queue_free(queue);
        skip_because(error->message);
    }
    for (int i = 0; i < 8; i++)
        assert_int_equal(sampler_add_thread(sampler, getpid(), gettid()), 0);
    for (int64_t end = thread_milliseconds() + 100; thread_milliseconds() < end;)
        for (volatile int turn = 0; turn < 100000; turn++)
            continue;
    sampler_stop(sampler);
    sampler_collect(sampler);
    int samples = 0;
    for (const struct record *record; (record = sampler_next(sampler));)
        samples += record->type == RECORD_SAMPLE;
    assert_in_range(samples, 30, 300);
    for (; sample_queue_peek(queue); sample_queue_pop(queue))
        samples--;
    assert_int_equal(samples, 0);
    sampler_free(sampler);
    sample_queue_free(queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_count_by_their_time_not_their_place),
        cmocka_unit_test(a_record_that_lies_about_its_chain_costs_only_itself),
        cmocka_unit_test(a_chain_without_the_kernel_gets_the_sampled_address),
        cmocka_unit_test(a_sample_has_its_registers_and_the_stack_behind_them),
        cmocka_unit_test(call_branches_replace_the_walk_of_frame_pointers),
        cmocka_unit_test(a_process_ends_with_its_last_thread),
        cmocka_unit_test(a_whole_name_outlasts_only_its_own_renaming),
        cmocka_unit_test(a_renamed_thread_keeps_its_inner_id_after_its_end),
        cmocka_unit_test(the_spool_gives_back_what_spilled_to_disk),
        cmocka_unit_test(the_queue_keeps_its_order_up_to_its_limit),
        cmocka_unit_test(copies_are_cut_at_a_root_that_is_still_there),
        cmocka_unit_test(a_thread_with_several_events_is_sampled_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
