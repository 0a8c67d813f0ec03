#include "tests/perfmap/fixture.h"

#include <ftw.h>
#include <glob.h>
#include <sys/wait.h>

struct fixture fixture;
static struct CMUnitTest tests[128];
static size_t test_count;

static void keep_message(void *context, const struct perfmap_diagnostic *diagnostic) {
    (void)context;
    snprintf(fixture.message, sizeof fixture.message, "%s", diagnostic->message);
}

struct perfmap *open_with(struct perfmap_options options) {
    options.size = sizeof options;
    options.dir = options.dir ?: fixture.dir;
    options.diagnostic = keep_message;
    assert_int_equal(perfmap_open(&options, &fixture.map), 0);
    return fixture.map;
}

struct perfmap *open_sinks(uint32_t sinks) {
    return open_with((struct perfmap_options){.sinks = sinks});
}

void close_map(void) {
    perfmap_close(fixture.map);
    fixture.map = NULL;
}

struct perfmap_stats stats(void) {
    struct perfmap_stats result = {.size = sizeof result};
    must(perfmap_get_stats(fixture.map, &result));
    return result;
}

const char *name_at(const void *address) {
    static char name[PERFMAP_NAME_MAX + 1];
    return perfmap_lookup(fixture.map, address, NULL, name, sizeof name) == 0 ? name : "";
}

void publish_many(size_t first, size_t count) {
    for (size_t i = first; i < first + count; i++)
        must(perfmap_publish(fixture.map, "one of many", AT(16 * i), 16));
}

const char *perf_map_path(pid_t pid) {
    static char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", pid);
    return path;
}

const char *find_file(const char *pattern) {
    static char path[PERFMAP_PATH_SIZE];
    snprintf(path, sizeof path, "%s/%s", fixture.dir, pattern);
    glob_t found;
    if (glob(path, 0, NULL, &found) != 0)
        return NULL;
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static uint64_t counted_bytes;

static int count_file(const char *path, const struct stat *status, int type) {
    (void)path;
    counted_bytes += type == FTW_F ? (uint64_t)status->st_blocks * 512 : 0;
    return 0;
}

uint64_t bytes_on_disk(void) {
    counted_bytes = 0;
    ftw(fixture.dir, count_file, 4);
    ftw(perf_map_path(getpid()), count_file, 4);
    return counted_bytes;
}

void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

void expect_success(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    unlink(perf_map_path(child));
    assert_int_equal(status, 0);
}

static int set_up(void **state) {
    (void)state;
    fixture = (struct fixture){.dir = "/var/tmp/stubscope-test-XXXXXX"};
    unsetenv("STUBSCOPE_SINKS");
    unsetenv("STUBSCOPE_CODE_CACHE");
    unsetenv("STUBSCOPE_DISK_LIMIT");
    unlink(perf_map_path(getpid()));
    return mkdtemp(fixture.dir) ? 0 : -1;
}

static int remove_file(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int tear_down(void **state) {
    (void)state;
    close_map();
    unlink(perf_map_path(getpid()));
    return nftw(fixture.dir, remove_file, 4, FTW_DEPTH | FTW_PHYS);
}

void add_test(const char *name, CMUnitTestFunction test) {
    must(test_count < COUNT(tests) ? 0 : -ENOSPC);
    tests[test_count++] = (struct CMUnitTest){name, test, set_up, tear_down, NULL};
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests("perfmap", tests, test_count, NULL, NULL);
}
