#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "tests/perfmap/fixture.h"

enum {
    FUNCTIONS = 40000,
    SKIPPED = 77
};
static void *entries[FUNCTIONS];

static void install_all(void) {
    for (uint32_t i = 0; i < FUNCTIONS; i++)
        entries[i] = install_constant(fixture.map, "inherited", i);
}

static void retire_all(void) {
    must(perfmap_retire_batch(fixture.map, (const void **)entries, FUNCTIONS, 0));
    must(perfmap_sync(fixture.map));
}

static bool all_run(void) {
    for (uint32_t i = 0; i < FUNCTIONS; i++)
        if (call_constant(entries[i]) != i)
            return false;
    return true;
}

static const char *file_of(pid_t pid, const char *format) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, "*-%d%s", pid, format);
    return find_file(pattern);
}

TEST(workers_write_nothing_until_their_first_call) {
    open_sinks(0);
    for (size_t i = 0; i < 10000; i++)
        must(perfmap_publish(fixture.map, "inherited", AT(16 * i), 16));
    for (int worker = 0; worker < 32; worker++) {
        bool publishes = worker % 16 == 0;
        time_t began = time(NULL);
        pid_t child = fork();
        if (child == 0) {
            bool named = strcmp(name_at(AT(0)), "inherited") == 0;
            if (publishes)
                install_constant(fixture.map, "the child's", 1);
            close_map();
            _exit(!named);
        }
        waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
        if (publishes) {
            assert_int_equal(read_perf_map(child).count, 10001);
            assert_int_equal(read_jitdump(file_of(child, ".dump")).count, 10001);
            assert_int_equal(read_journal(file_of(child, "-*.journal")).count, 10001);
        } else {
            assert_null(file_of(child, "[-.]*"));
            struct stat map; /* an earlier process with this id may have left one */
            assert_true(stat(perf_map_path(child), &map) != 0 || map.st_mtime < began);
        }
        expect_success(child);
    }
    assert_int_equal(read_perf_map(getpid()).count, 10000);
    assert_int_equal(read_journal(file_of(getpid(), "-*.journal")).count, 10000);
}

/* It closes every descriptor, as a daemon does, and stops until it is told to go on. */
static pid_t fork_waiting_child(void) {
    pid_t child = fork();
    if (child == 0) {
        closefrom(3);
        raise(SIGSTOP);
        _exit(!all_run() || call_constant(install_constant(fixture.map, "own", 7)) != 7);
    }
    waitpid(child, NULL, WUNTRACED);
    return child;
}

TEST(a_child_runs_on_when_the_parent_retires_everything_and_closes) {
    skip_under_qemu("cannot map anonymous memory twice");
    for (enum perfmap_code_cache mode = PERFMAP_CACHE_IMAGE; mode <= PERFMAP_CACHE_ANONYMOUS;
         mode++) {
        open_with((struct perfmap_options){
            .sinks = PERFMAP_SINKS_NONE, .code_cache = mode, .disk_limit = 2 << 20});
        install_all();
        pid_t child = fork_waiting_child();
        retire_all();
        install_all();
        retire_all();
        close_map();
        kill(child, SIGCONT);
        expect_success(child);
    }
}

TEST(pages_go_back_once_the_child_has_gone) {
    open_sinks(PERFMAP_SINKS_NONE);
    install_all();
    pid_t child = fork_waiting_child();
    uint64_t before = stats().disk_bytes;
    retire_all();
    uint64_t while_shared = stats().disk_bytes;
    kill(child, SIGCONT);
    expect_success(child);
    must(perfmap_sync(fixture.map));
    assert_int_equal(while_shared, before);
    assert_in_range(stats().disk_bytes, 0, before - (256 << 10));
}

TEST(a_commit_stays_for_a_child_until_it_ends_but_leaves_the_cache_limit) {
    struct perfmap *map = open_sinks(PERFMAP_SINKS_NONE);
    struct perfmap_reservation reservation;
    must(perfmap_reserve(map, 2 << 20, &reservation));
    struct perfmap_symbol symbols[2];
    for (uint32_t i = 0; i < COUNT(symbols); i++) {
        struct code code = code_constant(i + 1);
        memcpy(reservation.writable + (i << 20), code.bytes, code.size);
        symbols[i] = (struct perfmap_symbol){
            .name = "part", .code = reservation.code + (i << 20), .size = code.size};
    }
    must(perfmap_commit(map, &reservation, 2 << 20, symbols, COUNT(symbols)));
    must(perfmap_retire(map, symbols[0].code));
    pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        _exit(call_constant(symbols[1].code) != 2);
    }
    waitpid(child, NULL, WUNTRACED);
    must(perfmap_retire(map, symbols[1].code));
    must(perfmap_sync(map));
    struct perfmap_stats while_held = stats();
    kill(child, SIGCONT);
    expect_success(child);
    assert_int_equal(while_held.cache_bytes, 0);
    must(perfmap_sync(map));
    skip_under_qemu("ignores MADV_REMOVE");
    assert_in_range(stats().disk_bytes, 0, while_held.disk_bytes / 2);
}

TEST(a_childs_code_stays_when_the_parent_closes_our_descriptors) {
    pid_t parent = fork();
    if (parent == 0) {
        open_sinks(PERFMAP_SINKS_NONE);
        install_all();
        pid_t child = fork_waiting_child();
        closefrom(3);
        retire_all();
        kill(child, SIGCONT);
        int status = -1;
        waitpid(child, &status, 0);
        _exit(status != 0);
    }
    expect_success(parent);
}

/* It leaves its session and its descriptors behind, and runs once `go_on` is closed. It answers
 * through a pipe, since qemu-user has no subreapers that could wait for it. */
static void daemonize_and_run(int go_on, int answer) {
    if (fork() != 0)
        return;
    if (setsid() < 0 || dup2(go_on, STDIN_FILENO) < 0 || dup2(answer, STDOUT_FILENO) < 0 ||
        fork() != 0)
        _exit(0);
    closefrom(3);
    bool ran = read(STDIN_FILENO, &(char){0}, 1) == 0 && all_run();
    _exit(write(STDOUT_FILENO, &ran, sizeof ran) < 0);
}

TEST(a_daemons_code_stays_while_earlier_and_later_forks_come_and_go) {
    pid_t parent = fork();
    if (parent == 0) {
        int go_on[2], answer[2];
        must(pipe(go_on));
        must(pipe(answer));
        open_sinks(PERFMAP_SINKS_NONE);
        for (int round = 0; round < 3; round++) {
            install_all();
            if (round == 1)
                daemonize_and_run(go_on[0], answer[1]);
            else if (fork() == 0)
                _exit(execlp("true", "true", NULL));
            wait(NULL);
            retire_all();
        }
        close(go_on[1]);
        close(answer[1]);
        bool ran = false;
        _exit(read(answer[0], &ran, sizeof ran) < 0 || !ran);
    }
    expect_success(parent);
}

TEST(a_child_cannot_harm_the_parents_code) {
    open_sinks(PERFMAP_SINKS_NONE);
    install_all();
    struct perfmap_reservation reservation;
    must(perfmap_reserve(fixture.map, 64, &reservation));
    struct code code = code_constant(5);
    memcpy(reservation.writable, code.bytes, code.size);
    struct perfmap_symbol symbol = {.name = "open", .code = reservation.code, .size = code.size};
    pid_t child = fork();
    if (child == 0) {
        memset(reservation.writable, 0, code.size);
        int result = perfmap_commit(fixture.map, &reservation, code.size, &symbol, 1);
        retire_all();
        install_all();
        _exit(result != -ESTALE || !all_run());
    }
    expect_success(child);
    must(perfmap_commit(fixture.map, &reservation, code.size, &symbol, 1));
    assert_int_equal(call_constant(symbol.code), 5);
    assert_true(all_run());
}

static int install_as_a_worker_of(uid_t user) {
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
        mount("none", "/var/tmp", "tmpfs", 0, NULL) < 0)
        return SKIPPED;
    unsetenv("STUBSCOPE_DIR");
    must(perfmap_open(&(struct perfmap_options){.size = sizeof(struct perfmap_options),
                                                .sinks = PERFMAP_SINK_JOURNAL},
                      &fixture.map));
    if (fork() != 0) {
        int status;
        return wait(&status) < 0 || !WIFEXITED(status) ? 1 : WEXITSTATUS(status);
    }
    if (setuid(user) < 0)
        return SKIPPED;
    struct perfmap_probe_point point;
    must(perfmap_probe_point(fixture.map, install_constant(fixture.map, "own", 1), &point));
    return stats().errors || !strstr(point.image, "/stubscope-65534/");
}

TEST(a_worker_that_changes_its_user_gets_that_users_default_folder) {
    pid_t child = fork();
    if (child == 0)
        _exit(install_as_a_worker_of(65534));
    int status = -1;
    waitpid(child, &status, 0);
    if (WEXITSTATUS(status) == SKIPPED)
        skip_because("a mount namespace and another user need root");
    assert_int_equal(status, 0);
}
