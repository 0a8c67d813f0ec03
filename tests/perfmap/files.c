/* Other writers, other people's files, and faults. */
#include <fcntl.h>
#include <stubscope/journal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "perfmap/base/name_text.h"
#include "perfmap/files/folder.h"
#include "tests/perfmap/fixture.h"

static const char *jitdump_path(void) {
    static char path[128];
    snprintf(path, sizeof path, "%s/jit-%d.dump", fixture.dir, getpid());
    return path;
}

static void make_old(const char *path) {
    must(utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_sec = 1000}, {.tv_sec = 1000}}, 0));
}

TEST(every_name_is_one_line_and_differs_from_the_others) {
    static const char *const names[][2] = {
        {"a", "a  "},
        {"a ", "a\\x20"},
        {"new\nline\r", "new\\x0aline\\x0d"},
        {"new\\x0aline", "new\\x5cx0aline"},
        {"Lpkg/A;::run", "Lpkg/A;::run"},
        {"caf\xc3\xa9 \xff\xc3", "caf\xc3\xa9 \\xff\\xc3"},
        {"\xe2\x80\xae\xe2\x80\xac", "\\xe2\\x80\\xae\\xe2\\x80\\xac"},
        {"\xe2\x80\xa8\xef\xbf\xbf", "\\xe2\\x80\\xa8\\xef\\xbf\\xbf"},
    };
    open_sinks(0);
    for (size_t i = 0; i < COUNT(names); i++) {
        must(perfmap_publish(fixture.map, names[i][0], AT(16 * i), 16));
        assert_entry(read_perf_map(getpid()), AT(16 * i), names[i][1]);
        assert_entry(read_journal(find_file("*.journal")), AT(16 * i), names[i][0]);
    }
}

TEST(printable_text_is_not_escaped_twice) {
    char once[NAME_TEXT_MAX(8)] = "", twice[NAME_TEXT_MAX(sizeof once)] = "";
    pm_printable_text(once, " a\n\xff\\ ", 6);
    pm_printable_text(twice, once, strlen(once));
    assert_string_equal(once, " a\\x0a\\xff\\ ");
    assert_string_equal(twice, once);
}

TEST(beside_another_jitdump_ours_gets_a_folder) {
    FILE *other = fopen(jitdump_path(), "w");
    open_sinks(PERFMAP_SINK_JITDUMP);
    publish_many(0, 5);
    fputs("theirs", other);
    fclose(other);
    assert_string_equal(read_file(jitdump_path(), NULL), "theirs");
    assert_int_equal(read_jitdump(find_file("*/jit-*.dump")).count, 5);
}

TEST(files_from_before_this_process_are_replaced) {
    write_file(perf_map_path(getpid()), "1000 10 stale\n");
    write_file(jitdump_path(), "stale");
    make_old(perf_map_path(getpid()));
    make_old(jitdump_path());
    open_sinks(0);
    publish_many(0, 1);
    assert_int_equal(read_perf_map(getpid()).count, 1);
    assert_int_equal(read_jitdump(jitdump_path()).count, 1);
}

TEST(files_are_private_and_never_opened_through_a_link) {
    char target[128];
    snprintf(target, sizeof target, "%s/target", fixture.dir);
    write_file(target, "precious");
    must(symlink(target, perf_map_path(getpid())));
    must(link(target, jitdump_path()));
    mode_t old_mask = umask(0700);
    install_constant(open_sinks(0), "function", 1);
    umask(old_mask);
    assert_int_equal(stats().stopped_sinks, PERFMAP_SINK_PERFMAP | PERFMAP_SINK_JITDUMP);
    assert_string_equal(read_file(target, NULL), "precious");
    struct stat journal, image;
    must(stat(find_file("*.journal"), &journal));
    must(stat(find_file("*.elf"), &image));
    assert_int_equal(journal.st_mode & 0777, 0600);
    assert_int_equal(image.st_mode & 0777, 0600);
}

TEST(another_users_file_is_not_written_to_and_root_replaces_a_stale_one) {
    write_file(perf_map_path(getpid()), "");
    if (geteuid() != 0 || chown(perf_map_path(getpid()), 65534, 65534) < 0)
        skip_because("giving a file to another user needs root");
    open_sinks(PERFMAP_SINK_PERFMAP);
    publish_many(0, 1);
    assert_int_equal(stats().stopped_sinks, PERFMAP_SINK_PERFMAP);
    assert_int_equal(read_perf_map(getpid()).count, 0);
    make_old(perf_map_path(getpid()));
    must(perfmap_enable_sinks(fixture.map, PERFMAP_SINK_PERFMAP));
    assert_int_equal(read_perf_map(getpid()).count, 1);
}

TEST(without_its_folder_code_still_runs_and_is_named) {
    skip_under_qemu("cannot map anonymous memory twice");
    void *entry =
        install_constant(open_with((struct perfmap_options){.dir = "/no/such"}), "abc", 4);
    assert_int_equal(call_constant(entry), 4);
    assert_int_equal(stats().stopped_sinks, PERFMAP_SINK_JOURNAL | PERFMAP_SINK_JITDUMP);
    assert_int_equal(stats().code_cache, PERFMAP_CACHE_ANONYMOUS);
    assert_non_null(strstr(fixture.message, "/no/such/"));
    assert_entry(read_perf_map(getpid()), entry, "abc");
}

TEST(a_file_size_limit_stops_the_sinks_and_leaves_whole_records) {
    skip_under_qemu("cannot map anonymous memory twice");
    static const rlim_t limits[] = {0, 4096, 100001};
    for (size_t i = 0; i < COUNT(limits); i++) {
        open_sinks(0);
        publish_many(0, 1000);
        struct rlimit old;
        getrlimit(RLIMIT_FSIZE, &old);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){limits[i], old.rlim_max});
        publish_many(1000, 4000);
        uint32_t result = call_constant(install_constant(fixture.map, "function", 9));
        setrlimit(RLIMIT_FSIZE, &old);
        assert_int_equal(result, 9);
        assert_int_equal(stats().sinks, PERFMAP_SINK_RING);
        assert_int_equal(stats().last_error, -EFBIG);
        assert_true(read_perf_map(getpid()).count >= 1000);
        assert_true(read_jitdump(jitdump_path()).count >= 1000);
        const struct perfmap_journal_header *header =
            (const void *)read_file(find_file("*.journal"), NULL);
        assert_int_equal(header->flags, PERFMAP_JOURNAL_STOPPED);
        close_map();
        unlink(perf_map_path(getpid()));
        unlink(find_file("*.journal"));
        unlink(jitdump_path());
    }
}

TEST(a_host_may_close_our_descriptors_and_reuse_their_numbers) {
    pid_t child = fork();
    if (child == 0) {
        open_sinks(0);
        install_constant(fixture.map, "function", 1);
        publish_many(0, 2000);
        closefrom(3);
        FILE *own = tmpfile();
        for (int fd = 4; fd < 64; fd++)
            dup2(fileno(own), fd);
        publish_many(2000, 2000);
        for (uint32_t i = 0; i < 1000; i++)
            install_constant(fixture.map, "function", i);
        bool unharmed = lseek(fileno(own), 0, SEEK_END) == 0;
        _exit(!unharmed || stats().errors || read_perf_map(getpid()).count != 5001);
    }
    expect_success(child);
}

static void leave_file(const char *name, bool old) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", fixture.dir, name);
    write_file(path, "left behind");
    if (old)
        make_old(path);
}

TEST(a_sweep_removes_only_old_files_of_ours_that_nobody_uses) {
    char folder[128];
    snprintf(folder, sizeof folder, "%s/stubscope-7-0123456789abcdef", fixture.dir);
    must(mkdir(folder, 0700));
    leave_file("stubscope-7-0123456789abcdef/jit-7.dump", true);
    leave_file("stubscope-7-0123456789abcdef-1.elf", true);
    leave_file("jit-8.dump", false);
    pid_t ended = fork();
    if (ended == 0)
        _exit(0);
    expect_success(ended);
    char journal[64];
    snprintf(journal, sizeof journal, "stubscope-%d-0123456789abcdef.journal", ended);
    leave_file(journal, true);
    write_file(perf_map_path(ended), "1000 10 another writer's\n");
    make_old(perf_map_path(ended));
    leave_file("notes.txt", true);
    open_sinks(PERFMAP_SINK_JITDUMP);
    make_old(jitdump_path());
    pm_folder_sweep(fixture.dir, &(struct sweep_limits){3600, 1 << 20, 100});
    assert_int_equal(unlink(perf_map_path(ended)), 0);
    assert_null(find_file("stubscope-*"));
    assert_true(find_file("jit-8.dump") && find_file("notes.txt"));
    assert_int_equal(access(jitdump_path(), F_OK), 0);
}

TEST(a_sweep_spares_names_that_only_resemble_ours) {
    static const char *const names[] = {
        "stubscope-2026-12-01-profile.html",
        "jit-123.dump.keep",
        "jit-123-copy.dump",
        "jit-0123.dump",
        "jit-0.dump",
        "jit-+123.dump",
        "jit-4294967297.dump",
        "jit-123.dump.new.new",
        "jitted-1-2.old.so",
        "jitted-1-2.so.new",
        "stubscope-7-0123456789abcdef",
        "stubscope-7-0123456789ABCDEF.journal",
        "stubscope-7-123456789abcdef.journal",
        "stubscope-7-0123456789abcdef.journal.gz",
        "stubscope-7-0123456789abcdef-.elf",
        "perf-7.map",
        "jit-",
    };
    char folder[128];
    snprintf(folder, sizeof folder, "%s/stubscope-7-saved", fixture.dir);
    must(mkdir(folder, 0700));
    leave_file("stubscope-7-saved/jit-7.dump", true);
    leave_file("jit-123.dump.new", true);
    for (size_t i = 0; i < COUNT(names); i++)
        leave_file(names[i], true);
    pm_folder_sweep(fixture.dir, &(struct sweep_limits){0});
    assert_null(find_file("jit-123.dump.new"));
    assert_non_null(find_file("stubscope-7-saved/jit-7.dump"));
    for (size_t i = 0; i < COUNT(names); i++)
        assert_non_null(find_file(names[i]));
}

TEST(files_in_use_and_injected_ones_do_not_push_out_those_of_an_ended_process) {
    leave_file("jit-8.dump", true);
    leave_file("jitted-8-1.so", false);
    leave_file("jitted-8-2.so", false);
    struct stat one;
    must(stat(find_file("jit-8.dump"), &one));
    open_sinks(0);
    publish_many(0, 1);
    pm_folder_sweep(fixture.dir, &(struct sweep_limits){UINT64_MAX, one.st_blocks * 512ULL, 1});
    assert_non_null(find_file("jit-8.dump"));
    leave_file("jit-9.dump", false);
    pm_folder_sweep(fixture.dir, &(struct sweep_limits){UINT64_MAX, 1 << 20, 1});
    assert_null(find_file("jit-8.dump"));
}

TEST(a_large_folder_is_swept_once_a_minute) {
    static const struct sweep_limits limits = {3600, 1 << 30, 1000};
    for (int pid = 1; pid <= 40; pid++) {
        char name[32];
        snprintf(name, sizeof name, "jit-%d.dump", pid);
        leave_file(name, false);
    }
    pm_folder_sweep(fixture.dir, &limits);
    leave_file("jit-99.dump", true);
    pm_folder_sweep(fixture.dir, &limits);
    assert_non_null(find_file("jit-99.dump"));
    make_old(find_file(".swept"));
    pm_folder_sweep(fixture.dir, &limits);
    assert_null(find_file("jit-99.dump"));
}

TEST(the_jitdump_has_a_batchs_code_and_zeros_for_what_cannot_be_read) {
    size_t page = (size_t)getpagesize();
    uint8_t *pages = map_code_pages(2 * page);
    memset(pages, 'c', 2 * page);
    struct perfmap_symbol symbols[32];
    for (size_t i = 0; i < COUNT(symbols); i++)
        symbols[i] =
            (struct perfmap_symbol){.name = "abc", .code = pages + page - 64 + 4 * i, .size = 4};
    open_sinks(PERFMAP_SINK_JITDUMP);
    must(perfmap_publish_batch(fixture.map, symbols, COUNT(symbols)));
    mprotect(pages + page, page, PROT_NONE);
    must(perfmap_publish_batch(fixture.map, symbols, COUNT(symbols)));
    munmap(pages, 2 * page);
    struct entries loads = read_jitdump(jitdump_path());
    assert_int_equal(loads.count, 64);
    for (size_t i = 0; i < loads.count; i++)
        assert_memory_equal(loads.all[i].name + 4, i < 48 ? "cccc" : "\0\0\0", 4);
}
