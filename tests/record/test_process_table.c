/* Threads, processes and binaries whose ids, paths or inodes are used again. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cgroups.h"
#include "base/clock.h"
#include "base/mappings.h"
#include "profile/process/threads.h"
#include "profile/sampling/scope.h"
#include "tests/symbolizer/naming.h"

/* Above any pid_max, so that no real process's files are found. */
#define PID 5000000
#define POLLERS 400
#define PIDFD_OF_THREAD O_EXCL
#define TWO_CLOCK_TICKS_US 20000 /* files are dated to one */

#define EXEC(pid, time, name) \
    { TASK_EXEC, pid, pid, time, .text = (name) }
#define RENAME(pid, tid, time, name) \
    { TASK_RENAME, pid, tid, time, .text = (name) }
#define NEW_THREAD(pid, tid, time)                        \
    {                                                     \
        TASK_FORK, pid, tid, time, .parent = { pid, pid } \
    }
#define EXIT(pid, tid, time) \
    { TASK_EXIT, pid, tid, time, .text = NULL }

/* The last event, and no other, must end a process. */
static struct threads *apply_until_end(const struct task_event *events, size_t count) {
    struct threads *threads = threads_new();
    for (size_t i = 0; i < count; i++)
        assert_int_equal(threads_apply(threads, &events[i]), i == count - 1);
    return threads;
}

static void a_process_ends_with_its_last_thread(G_GNUC_UNUSED void **state) {
    const struct task_event events[] = {
        EXEC(7, 1, "first"), NEW_THREAD(7, 8, 2), EXIT(7, 7, 3), EXIT(7, 7, 3), EXIT(7, 8, 4),
    };
    struct threads *threads = apply_until_end(events, G_N_ELEMENTS(events));
    threads_apply(threads, &(struct task_event)EXEC(8, 5, "reused"));
    assert_string_equal(threads_name_at(threads, 8, 3), "first");
    assert_string_equal(threads_name_at(threads, 8, 6), "reused");
    threads_free(threads);
}

static void a_thread_counts_that_attaching_found_before_its_fork_came(G_GNUC_UNUSED void **state) {
    const struct task_event events[] = {
        RENAME(7, 7, 0, "found"),
        RENAME(7, 8, 0, "found"),
        {TASK_FORK, 7, 7, 1, .parent = {6, 6}},
        NEW_THREAD(7, 8, 2),
        EXIT(7, 8, 3),
        EXIT(7, 7, 4),
    };
    threads_free(apply_until_end(events, G_N_ELEMENTS(events)));
}

/* Thread 8 got our events, and ended before its name could be read. */
static void
a_name_that_attaching_found_outlasts_a_fork_from_an_unnamed_thread(G_GNUC_UNUSED void **state) {
    const struct task_event events[] = {
        RENAME(7, 9, 0, "found"),
        {TASK_FORK, 7, 9, 1, .parent = {7, 8}},
        {TASK_FORK, 7, 10, 2, .parent = {7, 9}},
        EXIT(7, 9, 3),
        {TASK_FORK, 7, 9, 4, .parent = {7, 11}},
        EXIT(7, 9, 5),
        EXIT(7, 10, 6),
    };
    struct threads *threads = apply_until_end(events, G_N_ELEMENTS(events));
    assert_string_equal(threads_name_at(threads, 9, 2), "found");
    assert_string_equal(threads_name_at(threads, 10, 2), "found");
    assert_string_equal(threads_name_at(threads, 9, 4), "");
    threads_free(threads);
}

static void *start_successor(void *unused) {
    g_usleep(2000);
    pthread_t next;
    if (pthread_create(&next, NULL, start_successor, NULL) == 0)
        pthread_detach(next);
    return unused;
}

static void mappings_are_read_while_each_thread_soon_ends(G_GNUC_UNUSED void **state) {
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        alarm(60);
        pthread_exit(start_successor(NULL));
    }
    unsigned missed = 0;
    for (int i = 0; i < 2000; i++) {
        g_autoptr(GArray) mappings = process_mappings(child, NULL);
        missed += !mappings || !mappings->len;
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_int_equal(missed, 0);
}

struct waiter {
    pthread_t thread;
    pid_t tid;
    pthread_barrier_t step;
};

static void *wait_for_end(void *data) {
    struct waiter *waiter = data;
    waiter->tid = gettid();
    pthread_barrier_wait(&waiter->step);
    pthread_barrier_wait(&waiter->step);
    return NULL;
}

static void start_waiter(struct waiter *waiter) {
    pthread_barrier_init(&waiter->step, NULL, 2);
    assert_int_equal(pthread_create(&waiter->thread, NULL, wait_for_end, waiter), 0);
    pthread_barrier_wait(&waiter->step);
}

static bool is_listed(const GArray *threads, const struct waiter *waiter) {
    for (guint i = 0; i < threads->len; i++)
        if (g_array_index(threads, pid_t, i) == waiter->tid)
            return true;
    return false;
}

/* From Linux 6.9, the kernel wakes them while the thread is half removed, which then lasts. */
static int poll_for_end(const struct waiter *waiter, const int *pollers) {
    int pidfd = pidfd_open(waiter->tid, PIDFD_OF_THREAD);
    for (int i = 0; pidfd >= 0 && i < POLLERS; i++)
        epoll_ctl(pollers[i], EPOLL_CTL_ADD, pidfd, &(struct epoll_event){.events = EPOLLIN});
    return pidfd;
}

static void a_thread_is_listed_while_the_one_before_it_ends(G_GNUC_UNUSED void **state) {
    int pollers[POLLERS];
    for (int i = 0; i < POLLERS; i++)
        pollers[i] = epoll_create1(EPOLL_CLOEXEC);
    struct waiter waiters[2];
    start_waiter(&waiters[0]);
    for (int round = 0;; round++) {
        struct waiter *older = &waiters[round % 2], *newer = &waiters[1 - round % 2];
        start_waiter(newer);
        int pidfd = poll_for_end(older, pollers);
        pthread_barrier_wait(&older->step);
        for (bool is_ending = true; is_ending;) {
            g_autoptr(GArray) threads = threads_of(getpid());
            assert_true(is_listed(threads, newer));
            is_ending = is_listed(threads, older);
        }
        pthread_join(older->thread, NULL);
        if (pidfd >= 0)
            close(pidfd);
        if (round == 500) {
            pthread_barrier_wait(&newer->step);
            pthread_join(newer->thread, NULL);
            break;
        }
    }
    for (int i = 0; i < POLLERS; i++)
        close(pollers[i]);
}

/* The kernel tells of the new name, as of the program's mapping, before it has set the strings.
 * With many arguments it takes long enough to be seen. */
static void a_process_that_is_in_its_exec_shows_its_strings(G_GNUC_UNUSED void **state) {
    static const char *given[10000] = {"sleep", "1000"};
    for (size_t i = 2; i + 1 < G_N_ELEMENTS(given); i++)
        given[i] = "0";
    for (int round = 0; round < 20; round++) {
        pid_t pid = fork();
        assert_true(pid >= 0);
        if (pid == 0)
            _exit(execve("/bin/sleep", (char **)given, (char **)(const char *[]){"A=1", NULL}));
        for (bool is_renamed = false; !is_renamed;) {
            assert_int_equal(waitpid(pid, NULL, WNOHANG), 0);
            g_autofree char *name = thread_name(pid, pid);
            is_renamed = g_strcmp0(name, "sleep") == 0;
        }
        g_auto(GStrv) strings = process_strings(pid, round % 2 ? "cmdline" : "environ");
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        assert_non_null(strings);
        assert_string_equal(strings[0], round % 2 ? "sleep" : "A=1");
    }
}

/* A thread that calls exec takes its process's id, and its own has no exit. */
static void a_thread_counts_whose_id_was_left_without_an_exit(G_GNUC_UNUSED void **state) {
    const struct task_event events[] = {
        EXEC(7, 1, "first"), NEW_THREAD(7, 8, 2), EXIT(7, 7, 3), EXEC(7, 4, "second"),
        NEW_THREAD(7, 8, 5), EXIT(7, 8, 6),       EXIT(7, 7, 7),
    };
    threads_free(apply_until_end(events, G_N_ELEMENTS(events)));
}

static void a_waiting_sample_keeps_its_name_when_its_tid_is_reused(G_GNUC_UNUSED void **state) {
    const struct task_event events[] = {
        EXEC(7, 1, "server"), NEW_THREAD(7, 8, 2), EXIT(7, 8, 4), EXEC(8, 5, "cc"), EXIT(8, 8, 6),
    };
    struct threads *threads = apply_until_end(events, G_N_ELEMENTS(events));
    g_autoptr(GHashTable) waiting = g_hash_table_new(NULL, NULL);
    g_hash_table_add(waiting, GINT_TO_POINTER(7));
    threads_evict(threads, 10, waiting);
    threads_apply(threads, &(struct task_event)EXEC(8, 11, "ld"));
    assert_string_equal(threads_name_at(threads, 8, 3), "server");
    assert_string_equal(threads_name_at(threads, 8, 12), "ld");
    threads_free(threads);
}

/* Writes this program over the file, with another first letter in the name of one function. */
static void write_own_program(const char *path, const char *function, char letter) {
    g_autofree char *bytes = NULL;
    gsize size;
    assert_true(g_file_get_contents("/proc/self/exe", &bytes, &size, NULL));
    for (char *at = bytes;
         (at = memmem(at, size - (gsize)(at - bytes), function, strlen(function))); at++)
        *at = letter;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_int_equal(write(fd, bytes, size), size);
    close(fd);
}

static void a_rebuilt_program_that_was_not_held_gets_its_own_names(void **state) {
    skip_under_qemu("lists another program in /proc/self");
    g_autoptr(Naming) naming = naming_new(LIVE);
    map_process(naming, getpid(), 0);
    uint64_t offset = locate(naming, getpid(), 1, (uintptr_t)&make_folder)->address;
    g_autofree char *path = g_build_filename(*state, "program", NULL);
    for (int build = 0; build < 2; build++) {
        char name[] = "make_folder";
        write_own_program(path, name, (char)('A' + build));
        *name = (char)('A' + build);

        struct rlimit limit;
        getrlimit(RLIMIT_NOFILE, &limit);
        int lowest_free = open(path, O_RDONLY | O_CLOEXEC);
        close(lowest_free);
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest_free + 4, limit.rlim_max});
        uint64_t time = clock_now_ns();
        process_table_apply(naming->processes,
                            &(struct task_event){TASK_MAP, PID + build, PID + build, time, path,
                                                 .map = {0x1000, 0x1000, .offset = offset}});
        setrlimit(RLIMIT_NOFILE, &limit);
        assert_named(locate(naming, PID + build, time, 0x1000), name);
        g_usleep(TWO_CLOCK_TICKS_US);
    }
}

static void a_code_cache_that_grows_keeps_its_mapping(G_GNUC_UNUSED void **state) {
    struct recording_clock clock = recording_clock_live();
    struct recorded_process *process = recorded_process_new(&clock, PID, 1);
    struct binary file = {0};
    recorded_process_map(process, &(struct mapping){{0x2000, 0x1000, .since = 1}, .binary = NULL});
    recorded_process_map(process, &(struct mapping){{0x4000, 0x2000, .since = 1}, .binary = &file});
    recorded_process_map(process, &(struct mapping){{0x1000, 0x4000, .since = 5}, .binary = NULL});
    assert_int_equal(recorded_process_mapping(process, 0x2000, 9)->span.since, 1);
    for (uint64_t address = 0x1000; address < 0x5000; address += 0x1000)
        assert_null(recorded_process_mapping(process, address, 9)->binary);
    assert_null(recorded_process_mapping(process, 0x1000, 4));
    assert_null(recorded_process_mapping(process, 0x3000, 4));
    assert_ptr_equal(recorded_process_mapping(process, 0x4000, 4)->binary, &file);
    assert_int_equal(recorded_process_mapping(process, 0x5000, 9)->offset, 0x1000);
    recorded_process_free(process);
}

static void a_parent_forgets_all_but_what_its_children_inherited(G_GNUC_UNUSED void **state) {
    g_autoptr(Naming) naming = naming_new(LIVE);
    const uint64_t second = NS_PER_SECOND;
    for (uint64_t turn = 1; turn <= 100; turn++) {
        process_table_apply(naming->processes,
                            &(struct task_event){TASK_MAP, PID, PID, turn * second, "/plugin.so",
                                                 .map = {0x1000, 0x1000, .offset = turn}});
        if (turn == 90)
            process_table_apply(naming->processes,
                                &(struct task_event){TASK_FORK, PID + 1, PID + 1, turn * second + 1,
                                                     .parent = {PID, PID}});
    }
    g_autoptr(GHashTable) waiting = g_hash_table_new(NULL, NULL);
    process_table_evict(naming->processes, 100 * second, waiting);
    const struct recorded_process *child =
        process_table_find(naming->processes, PID + 1, TIME_LATEST);
    assert_int_equal(recorded_process_mapping(child, 0x1000, 100 * second)->offset, 90);
    assert_in_range(child->parent->mappings.ended.count, 10, 12);
}

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void a_cgroup_tells_its_unit_and_its_container(G_GNUC_UNUSED void **state) {
    static const char *const cases[][3] = {
        {"/", "", ""},
        {"/system.slice/nginx.service", "nginx.service", ""},
        {"/system.slice/_cpu.service/worker", "cpu.service", ""},
        {"/system.slice/system-getty.slice/getty@tty1.service", "getty@tty1.service", ""},
        {"/user.slice/user@1000.service/app.slice/dbus.service", "user@1000.service", ""},
        {"/system.slice/docker-" ID ".scope/system.slice/cron.service", "", "0123456789ab"},
        {"/docker/" ID, "", "0123456789ab"},
        {"/kubepods.slice/kubepods-pod1.slice/cri-containerd-" ID ".scope", "", "0123456789ab"},
        {"/containerd.service/pod1.slice:cri-containerd:" ID, "containerd.service", "0123456789ab"},
        {"/machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope", ""},
        {"/lxc.payload.web/init.scope", "", "web"},
        {"/jobs/" ID "0", "", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct cgroup_owner owner = cgroup_owner(cases[i][0]);
        assert_string_equal(owner.unit ?: "", cases[i][1]);
        assert_string_equal(owner.container ?: "", cases[i][2]);
        g_free(owner.unit);
        g_free(owner.container);
    }
}

/* A scope samples nothing until it is started. */
static void the_root_cgroup_is_refused(G_GNUC_UNUSED void **state) {
    const char *root = cgroup_root(NULL);
    char events[PATH_MAX];
    g_snprintf(events, sizeof events, "%s/cgroup.events", root ?: "");
    if (!root || access(events, F_OK) == 0)
        skip_because("the machine's root cgroup of version 2 is not mounted here");
    const char *const names[] = {"/", ".", root};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(scope_new(&(struct targets){TARGET_CGROUP, .name = (char *)names[i]}, &error));
        assert_non_null(strstr(error->message, "use --all"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_ends_with_its_last_thread),
        cmocka_unit_test(a_thread_counts_that_attaching_found_before_its_fork_came),
        cmocka_unit_test(a_name_that_attaching_found_outlasts_a_fork_from_an_unnamed_thread),
        cmocka_unit_test(mappings_are_read_while_each_thread_soon_ends),
        cmocka_unit_test(a_thread_is_listed_while_the_one_before_it_ends),
        cmocka_unit_test(a_process_that_is_in_its_exec_shows_its_strings),
        cmocka_unit_test(a_parent_forgets_all_but_what_its_children_inherited),
        cmocka_unit_test(a_cgroup_tells_its_unit_and_its_container),
        cmocka_unit_test(the_root_cgroup_is_refused),
        cmocka_unit_test(a_code_cache_that_grows_keeps_its_mapping),
        cmocka_unit_test(a_thread_counts_whose_id_was_left_without_an_exit),
        cmocka_unit_test(a_waiting_sample_keeps_its_name_when_its_tid_is_reused),
        cmocka_unit_test_setup_teardown(a_rebuilt_program_that_was_not_held_gets_its_own_names,
                                        make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
