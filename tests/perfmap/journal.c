/* The journal, which is stored through a mapping. */
#include <fcntl.h>
#include <signal.h>
#include <stubscope/journal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "perfmap/base/clock.h"
#include "perfmap/files/log_file.h"
#include "tests/perfmap/fixture.h"

static void let_pass(uint64_t time_ns) {
    for (uint64_t start = monotonic_ns(); monotonic_ns() - start < time_ns;)
        usleep(100);
}

TEST(a_killed_process_leaves_every_call_that_had_returned) {
    int progress[2];
    must(pipe(progress));
    pid_t child = fork();
    if (child == 0) {
        open_sinks(PERFMAP_SINK_JOURNAL);
        publish_many(0, 10000);
        close(progress[1]);
        publish_many(10000, 200000);
        pause();
    }
    close(progress[1]);
    assert_int_equal(read(progress[0], &(char){0}, 1), 0);
    close(progress[0]);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    struct entries loads = read_journal(find_file("*.journal"));
    assert_true(loads.count >= 10000);
    assert_string_equal(loads.all[loads.count - 1].name, "one of many");
}

TEST(a_closed_journal_ends_with_its_last_record) {
    open_sinks(PERFMAP_SINK_JOURNAL);
    publish_many(0, 5000);
    close_map();
    size_t size;
    const char *bytes = read_file(find_file("*.journal"), &size);
    const struct perfmap_journal_end *behind = (const void *)(bytes + size);
    assert_int_equal(((const struct perfmap_journal_header *)bytes)->size, size);
    assert_int_equal(behind[-1].reason, PERFMAP_JOURNAL_END_CLOSED);
    assert_int_equal(read_journal(find_file("*.journal")).count, 5000);
}

TEST(a_journal_that_was_emptied_between_calls_stops_its_sink) {
    open_sinks(PERFMAP_SINK_JOURNAL);
    publish_many(0, 100);
    must(truncate(find_file("*.journal"), 0));
    let_pass(100000);
    publish_many(100, 1);
    assert_int_equal(stats().stopped_sinks, PERFMAP_SINK_JOURNAL);
    must(perfmap_enable_sinks(fixture.map, PERFMAP_SINK_JOURNAL));
    assert_int_equal(read_journal(find_file("*.journal")).count, 101);
    must(truncate(find_file("*.journal"), 0));
    close_map();
}

TEST(a_journal_has_the_time_of_its_latest_records) {
    open_sinks(PERFMAP_SINK_JOURNAL);
    publish_many(0, 1);
    must(utimensat(AT_FDCWD, find_file("*.journal"), (struct timespec[2]){{0}}, 0));
    let_pass(LOG_CHECK_INTERVAL_NS);
    publish_many(1, 1);
    struct stat status;
    must(stat(find_file("*.journal"), &status));
    assert_true(status.st_mtime > 0);
}

static bool refuses_shared_mappings;

/* The linker's --wrap gives these their names. */
void *real_mmap(void *, size_t, int, int, int, off_t) __asm__("__real_mmap");
void *wrapped_mmap(void *, size_t, int, int, int, off_t) __asm__("__wrap_mmap");

void *wrapped_mmap(void *address, size_t size, int access, int flags, int fd, off_t offset) {
    if (!refuses_shared_mappings || !(flags & MAP_SHARED) || fd < 0)
        return real_mmap(address, size, access, flags, fd, offset);
    errno = ENODEV;
    return MAP_FAILED;
}

TEST(a_folder_that_refuses_shared_mappings_gets_a_whole_journal) {
    refuses_shared_mappings = true;
    open_with((struct perfmap_options){.sinks = PERFMAP_SINK_JOURNAL, .disk_limit = 1 << 20});
    for (int round = 0; round < 20; round++)
        publish_many(0, 500);
    refuses_shared_mappings = false;
    assert_int_equal(stats().errors, 0);
    close_map();
    size_t size;
    const char *bytes = read_file(find_file("*.journal"), &size);
    const struct perfmap_journal_header *header = (const void *)bytes;
    const struct perfmap_journal_end *behind = (const void *)(bytes + size);
    assert_true(header->size == 0 && header->snapshot_sequence > 0);
    assert_int_equal(behind[-1].reason, PERFMAP_JOURNAL_END_CLOSED);
    assert_int_equal(read_journal(find_file("*.journal")).count, 500);
}
