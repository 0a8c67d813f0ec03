/* The disk limit across forks, and a disk that fills. Each test has a file system of its own, whose
 * use also shows the files that are deleted but still held. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stubscope/journal.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "tests/perfmap/fixture.h"

enum {
    LIMIT = 4 << 20,
    SKIPPED = 77
};

/* cmocka's assertions do not work in a child. */
#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(1)))

static void on_own_disk(const char *size, void (*body)(void)) {
    skip_under_qemu("ignores MADV_REMOVE");
    pid_t child = fork();
    if (child == 0) {
        if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
            mount("none", fixture.dir, "tmpfs", 0, size) < 0 ||
            mount(fixture.dir, "/tmp", NULL, MS_BIND, NULL) < 0)
            _exit(SKIPPED);
        body();
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    if (WEXITSTATUS(status) == SKIPPED)
        skip_because("a mount namespace needs root");
    assert_int_equal(status, 0);
}

static uint64_t disk_used(void) {
    struct statvfs disk;
    must(statvfs(fixture.dir, &disk));
    return (disk.f_blocks - disk.f_bfree) * disk.f_frsize;
}

static void *install_padded(uint32_t value, size_t size) {
    static uint8_t bytes[64 << 10];
    struct code code = code_constant(value);
    memcpy(bytes, code.bytes, code.size);
    void *entry;
    must(perfmap_install(fixture.map, "padded", bytes, size, &entry));
    return entry;
}

static void churn(size_t count, size_t size) {
    for (size_t i = 0; i < count; i++) {
        must(perfmap_retire(fixture.map, install_padded(0, size)));
        REQUIRE(i % 16 || disk_used() <= LIMIT);
    }
}

static void wait_for(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    REQUIRE(status == 0);
}

/* It stays stopped until end_child, and then runs `entry`. */
static pid_t fork_staying_child(const void *entry, uint32_t value) {
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() == parent)
            raise(SIGSTOP);
        _exit(call_constant(entry) != value);
    }
    waitpid(child, NULL, WUNTRACED);
    return child;
}

static void end_child(pid_t child) {
    kill(child, SIGCONT);
    wait_for(child);
}

static void children_stay_and_others_come_and_go(void) {
    open_with((struct perfmap_options){.disk_limit = LIMIT});
    pid_t staying[10];
    for (uint32_t round = 0; round < 100; round++) {
        void *entry = install_padded(round, 30000);
        pid_t child = fork_staying_child(entry, round);
        must(perfmap_retire(fixture.map, entry));
        churn(100, 2000);
        if (round % 10)
            end_child(child);
        else
            staying[round / 10] = child;
    }
    for (size_t i = 0; i < COUNT(staying); i++)
        end_child(staying[i]);
    REQUIRE(stats().history_drops > 5 && !stats().errors);
}

TEST(a_child_holds_only_the_code_that_was_live_at_its_fork) {
    on_own_disk("size=64m", children_stay_and_others_come_and_go);
}

static void children_hold_replaced_journals(void) {
    open_with((struct perfmap_options){.sinks = PERFMAP_SINK_JOURNAL, .disk_limit = LIMIT});
    void *entry = install_padded(1, 16);
    pid_t staying[4];
    for (size_t i = 0; i < COUNT(staying); i++) {
        staying[i] = fork_staying_child(entry, 1);
        while (stats().history_drops == i)
            churn(100, 16);
    }
    uint64_t while_held = stats().disk_bytes;
    for (size_t i = 0; i < COUNT(staying); i++)
        end_child(staying[i]);
    must(perfmap_sync(fixture.map));
    REQUIRE(stats().disk_bytes < while_held / 2);
}

TEST(journals_that_children_hold_count_against_the_limit) {
    on_own_disk("size=64m", children_hold_replaced_journals);
}

static pid_t fork_publisher(size_t count, bool with_grandchild) {
    pid_t child = fork();
    if (child == 0) {
        churn(count, 2000);
        if (with_grandchild)
            wait_for(fork_publisher(count, false));
        _exit(stats().errors != 0);
    }
    return child;
}

static void children_publish_and_end(void) {
    open_with((struct perfmap_options){.disk_limit = LIMIT});
    void *entry = install_padded(7, 60000);
    pid_t shared = fork_publisher(1, false), last = 0;
    wait_for(shared);
    FILE *other = fopen(perf_map_path(shared), "a");
    fputs("1000 10 another writer's\n", other);
    fclose(other);
    for (size_t i = 0; i < 50; i++)
        wait_for(last = fork_publisher(i % 10 ? 10 : 1000, true));
    REQUIRE(call_constant(entry) == 7 && find_file("*-1.elf"));
    REQUIRE(access(perf_map_path(last), F_OK) == 0 && access(perf_map_path(shared), F_OK) == 0);
}

TEST(the_files_of_ended_children_and_grandchildren_go_at_the_limit) {
    on_own_disk("size=64m", children_publish_and_end);
}

static void children_publish_side_by_side(void) {
    open_with((struct perfmap_options){.disk_limit = LIMIT});
    pid_t children[3];
    for (size_t i = 0; i < COUNT(children); i++)
        children[i] = fork_publisher(3000, false);
    for (size_t i = 0; i < COUNT(children); i++)
        wait_for(children[i]);
}

TEST(running_children_share_the_limit) {
    on_own_disk("size=64m", children_publish_side_by_side);
}

static void a_grandchild_outlives_its_parent(void) {
    open_with((struct perfmap_options){.disk_limit = LIMIT});
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    void *older = install_padded(1, 30000);
    int go_on[2];
    must(pipe(go_on));
    pid_t child = fork();
    if (child == 0) {
        void *newer = install_padded(2, 30000);
        if (fork() != 0)
            _exit(0);
        close(go_on[1]);
        _exit(read(go_on[0], &(char){0}, 1) != 0 ||
              call_constant(older) + call_constant(newer) != 3);
    }
    wait_for(child);
    must(perfmap_retire(fixture.map, older));
    churn(5000, 2000);
    REQUIRE(find_file("*-2.elf"));
    close(go_on[1]);
    wait_for(-1);
}

TEST(a_grandchild_keeps_the_code_of_both_ancestors) {
    on_own_disk("size=64m", a_grandchild_outlives_its_parent);
}

/* There, the parent's pid names no process. */
static void a_child_has_its_own_pid_namespace(void) {
    open_with((struct perfmap_options){.sinks = PERFMAP_SINK_PERFMAP, .disk_limit = 64 << 10});
    publish_many(0, 1);
    if (unshare(CLONE_NEWPID) < 0)
        _exit(SKIPPED);
    pid_t child = fork();
    if (child == 0) {
        publish_many(1, 3000);
        _exit(0);
    }
    wait_for(child);
    REQUIRE(access(perf_map_path(getpid()), F_OK) == 0);
}

TEST(a_child_in_a_new_pid_namespace_leaves_its_running_parents_files_alone) {
    on_own_disk("size=64m", a_child_has_its_own_pid_namespace);
}

static pid_t run_worker(uint32_t more_sinks) {
    pid_t child = fork();
    if (child == 0)
        _exit(perfmap_enable_sinks(fixture.map, more_sinks) < 0);
    wait_for(child);
    return child;
}

static void thousands_of_small_children_end(void) {
    open_sinks(PERFMAP_SINKS_NONE);
    char first_journal[64];
    snprintf(first_journal, sizeof first_journal, "*-%d-*.journal",
             run_worker(PERFMAP_SINK_JOURNAL));
    for (size_t i = 0; i < 4200; i++)
        run_worker(0);
    REQUIRE(find_file(first_journal));
}

TEST(below_the_limit_no_ended_child_loses_its_files) {
    on_own_disk("size=64m", thousands_of_small_children_end);
}

/* Each worker's jitdump begins with the inherited code, and 16 of those pass the limit. */
static void workers_need_more_than_the_limit(void) {
    open_with((struct perfmap_options){.sinks = PERFMAP_SINK_JITDUMP | PERFMAP_SINK_PERFMAP,
                                       .disk_limit = LIMIT});
    must(perfmap_publish(fixture.map, "large", AT(0), LIMIT / 16));
    pid_t workers[20];
    for (size_t i = 0; i < COUNT(workers); i++) {
        if ((workers[i] = fork()) == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            must(perfmap_publish(fixture.map, "brief", AT(LIMIT), 16));
            must(perfmap_retire(fixture.map, AT(LIMIT)));
            uint64_t drops = stats().history_drops;
            raise(SIGSTOP);
            _exit(drops != 0);
        }
        waitpid(workers[i], NULL, WUNTRACED);
    }
    uint64_t running = disk_used();
    pid_t ended[10];
    for (size_t i = 0; i < COUNT(ended); i++)
        ended[i] = run_worker(0);
    REQUIRE(access(perf_map_path(ended[COUNT(ended) - 4]), F_OK) == 0);
    REQUIRE(access(perf_map_path(ended[0]), F_OK) < 0 && disk_used() < running + running / 3);
    for (size_t i = 0; i < COUNT(workers); i++)
        end_child(workers[i]);
}

TEST(workers_that_cannot_meet_the_limit_keep_their_recent_names) {
    on_own_disk("size=64m", workers_need_more_than_the_limit);
}

static void children_hold_more_than_the_limit(void) {
    open_with((struct perfmap_options){.sinks = PERFMAP_SINKS_NONE, .disk_limit = 1 << 20});
    pid_t staying[24];
    for (uint32_t i = 0; i < COUNT(staying); i++) {
        void *entry = install_padded(i, 60000);
        staying[i] = fork_staying_child(entry, i);
        must(perfmap_retire(fixture.map, entry));
    }
    REQUIRE(strstr(fixture.message, "retired code that forked children may still run"));
    REQUIRE(stats().cache_bytes == 0);
    for (size_t i = 0; i < COUNT(staying); i++)
        end_child(staying[i]);
    churn(2, 60000);
    REQUIRE(disk_used() <= 1 << 20);
}

static void relatives_need_more_than_the_limit(void) {
    open_with((struct perfmap_options){.sinks = PERFMAP_SINK_JITDUMP, .disk_limit = 1 << 20});
    must(perfmap_publish(fixture.map, "large", AT(0), 600 << 10));
    pid_t child = fork();
    if (child == 0)
        _exit(perfmap_sync(fixture.map) < 0 || !strstr(fixture.message, "related to it by fork"));
    wait_for(child);
}

TEST(the_diagnostic_says_when_forks_are_the_cause) {
    on_own_disk("size=64m", children_hold_more_than_the_limit);
    on_own_disk("size=64m", relatives_need_more_than_the_limit);
}

static void the_disk_is_smaller_than_the_limit(void) {
    open_sinks(0);
    for (uint32_t i = 0; i < 10000; i++)
        REQUIRE(call_constant(install_padded(i, 2000)) == i);
    REQUIRE(strstr(fixture.message, "the disk is full or nearly full"));
    REQUIRE(disk_used() > 6 << 20);
    int own = open("/tmp/the host's", O_WRONLY | O_CREAT, 0600);
    REQUIRE(posix_fallocate(own, 0, 900 << 10) == 0);
}

TEST(the_last_space_of_a_disk_is_left_to_the_host) {
    on_own_disk("size=8m", the_disk_is_smaller_than_the_limit);
}

static void the_disk_has_no_room_for_a_second_jitdump(void) {
    open_with((struct perfmap_options){.sinks = PERFMAP_SINK_JITDUMP, .disk_limit = 5 << 20});
    must(perfmap_publish(fixture.map, "large", AT(0), 4 << 20));
    while (stats().sinks)
        must(perfmap_publish(fixture.map, "brief", AT(4 << 20), 50000));
    REQUIRE(stats().history_drops == 1 && stats().disk_bytes > 4 << 20);
    REQUIRE(flock(open(find_file("jit-*.dump"), O_RDONLY), LOCK_EX | LOCK_NB) < 0);
}

TEST(a_jitdump_that_cannot_be_replaced_stays_counted_and_in_use) {
    on_own_disk("size=8m", the_disk_has_no_room_for_a_second_jitdump);
}

/* With a hole, a page that was written needs space again, as after a snapshot or a reflink. */
static void the_journals_room_needs_space_again(void) {
    open_sinks(PERFMAP_SINK_JOURNAL);
    publish_many(0, 5000);
    int journal = open(find_file("*.journal"), O_RDWR);
    REQUIRE(fallocate(journal, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 64 << 10, 1 << 20) == 0);
    int filler = open("/tmp/filler", O_CREAT | O_WRONLY, 0600);
    while (write(filler, (char[4096]){0}, 4096) > 0)
        continue;
    usleep(100); /* ends the burst */
    signal(SIGBUS, SIG_DFL);
    publish_many(5000, 5000);
    struct perfmap_journal_header header;
    REQUIRE(read(journal, &header, sizeof header) == sizeof header);
    REQUIRE(stats().last_error == -ENOSPC && header.flags == PERFMAP_JOURNAL_STOPPED);
}

TEST(a_store_that_needs_space_on_a_full_disk_stops_the_journal) {
    on_own_disk("size=2m", the_journals_room_needs_space_again);
}

/* The library knows as little of ramfs as of FUSE. */
static void the_folder_is_of_another_kind(void) {
    REQUIRE(mount("none", fixture.dir, "ramfs", 0, NULL) == 0);
    open_with((struct perfmap_options){.sinks = PERFMAP_SINK_JOURNAL, .disk_limit = 1 << 20});
    for (int round = 0; round < 20; round++)
        publish_many(0, 500);
    REQUIRE(stats().errors == 0 && read_journal(find_file("*.journal")).count == 500);
    close_map();
    size_t size;
    const char *bytes = read_file(find_file("*.journal"), &size);
    const struct perfmap_journal_header *header = (const void *)bytes;
    const struct perfmap_journal_end *behind = (const void *)(bytes + size);
    REQUIRE(header->size == 0 && header->snapshot_sequence > 0);
    REQUIRE(behind[-1].reason == PERFMAP_JOURNAL_END_CLOSED);
}

TEST(a_journal_is_written_where_a_mapping_cannot_be_relied_on) {
    on_own_disk("size=2m", the_folder_is_of_another_kind);
}
