/* The journal, which is stored through a mapping. */
#include <fcntl.h>
#include <signal.h>
#include <stubscope/journal.h>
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
