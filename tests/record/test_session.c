/* A live session on a child of this process, which puts one function after another at an address.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <stubscope/perfmap.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "profile/pipeline.h"
#include "profile/session.h"
#include "tests/symbolizer/naming.h"

#define TURN_NS (NS_PER_SECOND / 10)
#define MOST_TURNS 600
#define WINDOWS 3

/* When each function was published. The child writes it. */
static uint64_t *published_at;
static pid_t child;

#ifdef __x86_64__
static const uint8_t count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
static const uint32_t count_down[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif

static void run_functions_in_turn(const char *folder) {
    struct perfmap *map;
    const struct perfmap_options options = {sizeof options, PERFMAP_SINK_JOURNAL, .dir = folder};
    char *code = mmap(NULL, sizeof count_down, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, count_down, sizeof count_down);
    __builtin___clear_cache(code, code + sizeof count_down);
    if (perfmap_open(&options, &map) != 0)
        return;
    for (int turn = 0; turn < MOST_TURNS; turn++) {
        char name[16];
        snprintf(name, sizeof name, "turn %d", turn);
        perfmap_publish(map, name, code, sizeof count_down);
        published_at[turn] = clock_now_ns();
        while (clock_now_ns() < published_at[turn] + TURN_NS)
            ((void (*)(long))code)(100000);
    }
}

static struct session *start(const char *folder, struct profile *profile,
                             void (*run)(const char *folder)) {
    skip_under_qemu("has no perf_event_open");
    published_at = mmap(NULL, (MOST_TURNS + 1) * sizeof *published_at, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    child = fork();
    if (child == 0) {
        run(folder);
        _exit(0);
    }
    static GError *refusal;
    struct session *session = session_start(
        (struct sampling_options){.frequency = 999, .start = START_AT_ONCE}, profile, &refusal);
    if (!session)
        skip_because(refusal->message);
    static struct targets targets = {.kind = TARGET_PROCESSES};
    targets.pids = targets.pids ?: g_array_new(FALSE, FALSE, sizeof child);
    g_array_append_val(g_array_set_size(targets.pids, 0), child);
    assert_true(session_add_targets(session, &targets, false, NULL, NULL));
    return session;
}

static int tear_down(void **state) {
    if (child > 0 && kill(child, SIGKILL) == 0)
        waitpid(child, NULL, 0);
    child = 0;
    return remove_folder(state);
}

static void poll_for_samples(struct session *session, uint64_t count) {
    for (uint64_t goal = session_sample_count(session) + count;
         session_sample_count(session) < goal;)
        g_usleep(session_poll(session) * 1000UL);
}

/* Returns how many samples are in generated code. */
static guint assert_named_by_time(const struct profile *profile) {
    guint generated = 0;
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        const char *name =
            profile_function(profile, profile_top(profile, sample->stack)->frames->function)->name;
        assert_int_equal(sample->pid, child);
        if (!g_str_has_prefix(name, "turn "))
            continue;
        long turn = strtol(name + strlen("turn "), NULL, 10);
        assert_in_range(sample->time, published_at[turn], published_at[turn + 1] ?: TIME_NEVER);
        generated++;
    }
    return generated;
}

static void samples_are_named_before_the_recording_ends(void **state) {
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Session) session = start(*state, profile, run_functions_in_turn);
    while (profile->samples->len < 100) {
        assert_int_equal(published_at[MOST_TURNS - 1], 0);
        g_usleep(session_poll(session) * 1000UL);
    }
    assert_true(assert_named_by_time(profile) > profile->samples->len / 2);
    session_stop(session);
    assert_true(session_flush(session, TIME_NEVER, NULL, NULL));
    assert_int_equal(profile->samples->len, session_sample_count(session));
    assert_true(assert_named_by_time(profile) > profile->samples->len / 2);
}

static void run_small_interpreter(const char *folder) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *programs = g_path_get_dirname(self);
    g_autofree char *path = g_build_filename(programs, "small_interpreter", NULL);
    setenv("STUBSCOPE_DIR", folder, 1);
    setenv("STUBSCOPE_SINKS", "journal", 1);
    raise(SIGSTOP);
    execl(path, path, NULL);
}

static void interpreted_frames_have_their_lines(void **state) {
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Session) session = start(*state, profile, run_small_interpreter);
    waitpid(child, NULL, WUNTRACED);
    kill(child, SIGCONT);
    while (waitpid(child, NULL, WNOHANG) == 0)
        g_usleep(session_poll(session) * 1000UL);
    child = 0;
    session_stop(session);
    assert_true(session_flush(session, TIME_NEVER, NULL, NULL));

    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (location_id id = 0; id < profile->locations->len; id++) {
        const struct frame *frame = profile_location(profile, id)->frames;
        const struct function *function = profile_function(profile, frame->function);
        if (function->kind == FRAME_INTERPRETER)
            g_hash_table_add(places,
                             g_strdup_printf("%s %s:%u", function->name, frame->file, frame->line));
    }
    /* This instruction takes a few microseconds. */
    g_hash_table_remove(places, "script script.src:1");
    const char *const expected[] = {"script script.src:2", "first script.src:10",
                                    "second script.src:20", "second script.src:21"};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_true(g_hash_table_remove(places, expected[i]));
    assert_int_equal(g_hash_table_size(places), 0);
}

static void windows_have_each_sample_once(void **state) {
    g_autoptr(GPtrArray) windows = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
    g_ptr_array_add(windows, profile_new());
    g_autoptr(Session) session = start(*state, windows->pdata[0], run_functions_in_turn);
    uint64_t borders[WINDOWS + 1] = {[WINDOWS] = TIME_NEVER};
    for (int i = 1; i < WINDOWS; i++) {
        poll_for_samples(session, 100);
        borders[i] = clock_now_ns();
        poll_for_samples(session, 50);
        g_ptr_array_add(windows, profile_new());
        assert_true(session_flush(session, borders[i], windows->pdata[i], NULL));
    }
    session_stop(session);
    assert_true(session_flush(session, TIME_NEVER, NULL, NULL));

    uint64_t total = 0;
    for (int i = 0; i < WINDOWS; i++) {
        const struct profile *window = windows->pdata[i];
        for (guint s = 0; s < window->samples->len; s++)
            assert_in_range(profile_sample(window, s)->time, borders[i] + 1, borders[i + 1]);
        assert_true(assert_named_by_time(window) > window->samples->len / 2);
        total += window->samples->len;
    }
    assert_int_equal(total, session_sample_count(session));
    const struct profile *first = windows->pdata[0], *second = windows->pdata[1];
    assert_int_equal(first->info.start_unix_ns + first->info.duration_ns,
                     second->info.start_unix_ns);
}

static void a_sample_that_waits_for_symbols_is_named_once(G_GNUC_UNUSED void **state) {
    skip_under_qemu("lists another program in /proc/self");
    enum {
        SAMPLES = 3
    };
    for (int due_calls = 1; due_calls <= 1000; due_calls *= 1000) {
        g_autoptr(Naming) naming = naming_new(LIVE);
        map_process(naming, getpid(), 0);
        struct sample_queue *queue = sample_queue_new();
        const uint64_t address = (uintptr_t)&poll_for_samples, now = clock_now_ns();
        const struct sample sample = {now, .pid = getpid(), .depth = 1, .addresses = &address};
        for (int i = 0; i < SAMPLES; i++)
            sample_queue_push(queue, &sample);
        g_autoptr(Profile) profile = profile_new();
        struct pipeline *pipeline = pipeline_new(queue, naming->processes);
        pipeline_work(pipeline, profile, now + NAMING_DELAY_NS);
        pipeline_work(pipeline, profile, now + 2 * NAMING_DELAY_NS);
        for (int i = 0; i < due_calls; i++)
            pipeline_work(pipeline, profile, now + 3 * NAMING_DELAY_NS);
        assert_true(pipeline_flush(pipeline, profile, TIME_NEVER, NULL));

        assert_int_equal(profile->samples->len, SAMPLES);
        const struct location *top = profile_top(profile, profile_sample(profile, 0)->stack);
        assert_string_equal(profile_function(profile, top->frames->function)->name,
                            "poll_for_samples");
        pipeline_free(pipeline);
        sample_queue_free(queue);
    }
}

static void a_process_that_is_busy_at_a_windows_end_forgets(G_GNUC_UNUSED void **state) {
    const pid_t pid = 5000000; /* above any pid_max */
    const uint64_t end = 100 * NS_PER_SECOND;
    g_autoptr(Naming) naming = naming_new(LIVE);
    for (uint64_t time = NS_PER_SECOND; time <= end; time += NS_PER_SECOND)
        process_table_apply(naming->processes,
                            &(struct task_event){TASK_MAP, pid, pid, time, "/plugin.so",
                                                 .map = {0x1000, 0x1000, .offset = time}});
    struct sample_queue *queue = sample_queue_new();
    sample_queue_push(queue, &(struct sample){end + 1, .pid = pid, .tid = pid});
    g_autoptr(Profile) profile = profile_new();
    struct pipeline *pipeline = pipeline_new(queue, naming->processes);
    assert_true(pipeline_flush(pipeline, profile, end, NULL));
    assert_int_equal(process_table_find(naming->processes, pid, end)->mappings.ended.count, 1);
    pipeline_free(pipeline);
    sample_queue_free(queue);
}

/* The dump's end is cut off and written later, as by a runtime that buffers it. */
static void a_stack_waits_for_rules_that_a_jitdump_brings_late(void **state) {
    skip_under_qemu("lists another program in /proc/self");
    struct perfmap *map;
    const struct perfmap_options options = {sizeof options, PERFMAP_SINK_JITDUMP, .dir = *state};
    assert_int_equal(perfmap_open(&options, &map), 0);
    g_autofree char *path = g_strdup_printf("%s/jit-%d.dump", (char *)*state, getpid());
    int dump = open(path, O_RDWR | O_CLOEXEC);
    off_t header_size = lseek(dump, 0, SEEK_END);

    char *code = mmap(NULL, 64, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const struct perfmap_frame_step root = {0, PERFMAP_FRAME_LOST, PERFMAP_REG_RETURN, 0};
    const struct perfmap_details details = {sizeof details, .frame = &root, .frame_step_count = 1};
    const struct perfmap_symbol symbol = {.name = "late",
                                          .code = code,
                                          .size = 64,
                                          .flags = PERFMAP_UNWIND_FOR_TOOLS,
                                          .details = &details};
    assert_int_equal(perfmap_publish_batch(map, &symbol, 1), 0);
    char records[4096];
    ssize_t size = pread(dump, records, sizeof records, header_size);
    assert_int_equal(ftruncate(dump, header_size), 0);

    g_autoptr(Naming) naming = naming_new(LIVE);
    map_process(naming, getpid(), 0);
    const uint64_t pc = (uintptr_t)code + 8, now = clock_now_ns(), stack[8] = {0};
    struct sample_queue *queue = sample_queue_new();
    sample_queue_push(queue,
                      &(struct sample){
                          now,
                          .pid = getpid(),
                          .addresses = &pc,
                          .depth = 1,
                          .registers = {pc, UINT64_C(1) << REGISTER_SP, {[REGISTER_SP] = 64}},
                          .stack = (const uint8_t *)stack,
                          .stack_size = sizeof stack,
                      });
    struct pipeline *pipeline = pipeline_new(queue, naming->processes);
    const struct profile *profile = naming->profile;
    while (pipeline_work(pipeline, naming->profile, now + 2 * NAMING_DELAY_NS))
        continue;
    assert_null(sample_queue_peek(queue));
    assert_int_equal(pwrite(dump, records, (size_t)size, header_size), size);
    assert_true(pipeline_flush(pipeline, naming->profile, TIME_NEVER, NULL));

    assert_int_equal(profile->totals.samples, 1);
    assert_int_equal(profile->totals.incomplete, 0);
    assert_named(profile_top(profile, profile_sample(profile, 0)->stack), "late");
    pipeline_free(pipeline);
    sample_queue_free(queue);
    perfmap_close(map);
    close(dump);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(samples_are_named_before_the_recording_ends),
        TEST(interpreted_frames_have_their_lines),
        TEST(windows_have_each_sample_once),
        TEST(a_stack_waits_for_rules_that_a_jitdump_brings_late),
        cmocka_unit_test(a_sample_that_waits_for_symbols_is_named_once),
        cmocka_unit_test(a_process_that_is_busy_at_a_windows_end_forgets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
