#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "tests/perfmap/fixture.h"

enum {
    THREADS = 8,
    EACH = 1500,
    OTHERS_LINES = 40000,
    SLOTS = 512,
    SLOT_SIZE = 64
};

static atomic_bool done;
static atomic_uint wrong, lookups;

static void run_threads(size_t count, void *(*work)(void *), void (*meanwhile)(pthread_t first)) {
    pthread_t threads[THREADS] = {0};
    done = false;
    wrong = lookups = 0;
    for (uintptr_t i = 0; i < count; i++)
        must(-pthread_create(&threads[i], NULL, work, (void *)i));
    meanwhile(threads[0]);
    done = true;
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(wrong, 0);
}

static void *install_and_call(void *number) {
    struct perfmap *map;
    must(perfmap_open(NULL, &map));
    for (uint32_t i = 0; i < EACH; i++) {
        uint32_t value = (uint32_t)(uintptr_t)number * EACH + i;
        void *entry = install_constant(map, "a function of some thread", value);
        wrong += call_constant(entry) != value;
        if (i % 2)
            must(perfmap_retire(map, entry));
    }
    perfmap_close(map);
    return NULL;
}

static void read_meanwhile(pthread_t first) {
    (void)first;
    for (size_t lines = 0; lines < THREADS * EACH / 2; usleep(1000)) {
        size_t size;
        const char *text = read_file(perf_map_path(getpid()), &size);
        lines = 0;
        /* The kernel shows a write page by page, so the last line may be on its way. */
        for (const char *end; (end = memchr(text, '\n', size)); lines++) {
            wrong += end - text < 25 || memcmp(end - 25, "a function of some thread", 25) != 0;
            size -= (size_t)(end + 1 - text);
            text = end + 1;
        }
    }
}

TEST(eight_threads_install_while_a_reader_parses) {
    open_sinks(0);
    run_threads(THREADS, install_and_call, read_meanwhile);
    assert_int_equal(read_perf_map(getpid()).count, THREADS * EACH);
    assert_disjoint(read_perf_map(getpid()));
    assert_int_equal(read_jitdump(find_file("jit-*.dump")).count, THREADS * EACH);
    assert_int_equal(read_journal(find_file("*.journal")).count, THREADS * EACH / 2);
}

/* Its buffer ends in the middle of a line, and is large enough to be seen half written. */
static void *append_through_stdio(void *number) {
    (void)number;
    static char buffer[10000];
    FILE *other = fopen(perf_map_path(getpid()), "a");
    setvbuf(other, buffer, _IOFBF, sizeof buffer);
    for (size_t i = 0; i < OTHERS_LINES; i++)
        fprintf(other, "%zx 10 the other writer's\n", 0x1000 + 16 * i);
    fclose(other);
    done = true;
    return NULL;
}

static void publish_meanwhile(pthread_t first) {
    (void)first;
    for (size_t i = 0; !done && i < OTHERS_LINES; i++)
        publish_many(i, 1);
}

TEST(no_line_is_damaged_while_another_thread_appends) {
    write_file(perf_map_path(getpid()), "10 10 the other writer's\n");
    open_sinks(PERFMAP_SINK_PERFMAP);
    run_threads(1, append_through_stdio, publish_meanwhile);
    struct entries lines = read_perf_map(getpid());
    assert_int_equal(lines.count, 1 + OTHERS_LINES + stats().live_symbols);
    assert_disjoint(lines);
    for (size_t i = 0; i < lines.count; i++)
        assert_string_equal(lines.all[i].name,
                            i <= OTHERS_LINES ? "the other writer's" : "one of many");
}

/* Even slots are always live. A slot's size and name follow from its number. */
static size_t size_of(size_t slot) {
    return 8 + slot % 50;
}

static void publish_slot(size_t slot) {
    char name[SLOT_SIZE] = "";
    memset(name, 'a' + (int)(slot % 26), size_of(slot));
    must(perfmap_publish(fixture.map, name, AT(slot * SLOT_SIZE), size_of(slot)));
}

SIGNAL_HANDLER static void check_a_slot(int signal_number) {
    (void)signal_number;
    unsigned turn = lookups++;
    size_t slot = turn * 37 % SLOTS, name_size = turn / SLOTS % 2 ? SLOT_SIZE : 0;
    char name[SLOT_SIZE];
    struct perfmap_range range;
    if (perfmap_lookup(fixture.map, AT(slot * SLOT_SIZE + 7), &range, name, name_size) < 0)
        wrong += slot % 2 == 0;
    else
        wrong += range.code != AT(slot * SLOT_SIZE) || range.size != size_of(slot) ||
                 (name_size && (strlen(name) != range.size || name[0] != 'a' + (int)(slot % 26)));
}

static void *churn_or_look_up(void *number) {
    for (size_t round = 0; !done || (!number && round < 40); round++) {
        for (size_t slot = 1; slot < SLOTS; slot += 2) {
            if (number)
                check_a_slot(0);
            else if (round % 2)
                must(perfmap_retire(fixture.map, AT(slot * SLOT_SIZE)));
            else
                publish_slot(slot);
        }
    }
    return NULL;
}

static void interrupt_the_writer(pthread_t writer) {
    for (int i = 0; i < 300; i++) {
        pthread_kill(writer, SIGUSR1);
        usleep(100);
    }
}

TEST(lookups_are_right_in_threads_and_in_the_writers_signal_handler) {
    open_sinks(PERFMAP_SINKS_NONE);
    for (size_t slot = 0; slot < SLOTS; slot += 2)
        publish_slot(slot);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = check_a_slot}, NULL);
    run_threads(2, churn_or_look_up, interrupt_the_writer);
    assert_true(lookups > 0);
}

static void *publish_until_done(void *number) {
    while (!done) {
        publish_slot((uintptr_t)number);
        usleep(10);
    }
    return NULL;
}

/* A thread that is still starting may hold a lock of ASan's, which would stay held in the child. */
static void fork_meanwhile(pthread_t first) {
    (void)first;
    while (stats().live_symbols < 2)
        usleep(100);
    for (uint32_t i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(call_constant(install_constant(fixture.map, "the child's", i)) != i);
        expect_success(child);
    }
}

TEST(a_fork_may_come_while_other_threads_publish) {
    open_sinks(0);
    run_threads(2, publish_until_done, fork_meanwhile);
}

static void cancel_it(pthread_t first) {
    usleep(2000);
    pthread_cancel(first);
}

TEST(a_cancelled_thread_leaves_the_library_usable) {
#ifdef __x86_64__
    skip_under_qemu("misaligns the stack for glibc's cancellation handler");
#endif
    open_sinks(0);
    run_threads(1, publish_until_done, cancel_it);
    assert_int_equal(call_constant(install_constant(fixture.map, "after", 1)), 1);
}
