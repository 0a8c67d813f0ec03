/* Made-up windows go into a folder, and come back as one profile. */
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "profile/model/noise.h"
#include "profile/windows/folder.h"
#include "profile/windows/merge.h"
#include "tests/support/text_profile.h"
#include "tests/windows/made_up.h"

#define FOLDER "windows"
#define NO_LIMITS ((struct store_limits){TIME_NEVER, TIME_NEVER})

static const struct process_labels shop = {"java", "shop.service", NULL};
static const struct process_labels backup = {"tar", NULL, "0123456789ab"};

static bool is_nearly_full;

/* In place of libc's. */
int fstatvfs(G_GNUC_UNUSED int fildes, struct statvfs *buf) {
    *buf = (struct statvfs){.f_frsize = 1, .f_blocks = 800, .f_bavail = is_nearly_full ? 9 : 700};
    return 0;
}

static void remove_folder(const char *path) {
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        assert_int_equal(unlink(inner), 0);
    }
    rmdir(path);
}

static int clean_up(G_GNUC_UNUSED void **state) {
    remove_folder(FOLDER);
    is_nearly_full = false;
    return 0;
}

static bool add_minute(struct store *store, uint64_t minute, struct process_labels labels) {
    g_autoptr(Profile) window = made_up_window(60 * minute, 60 * minute + 60);
    add_work(window, 60 * minute, 60 * minute + 60, labels, "work");
    profile_note(window, "%lu unnamed: no symbols", minute);
    g_autoptr(GError) error = NULL;
    return store_add(store, window, &error);
}

static char *path_of(uint64_t minute) {
    uint64_t start = EVENING + minute * 60 * SECOND;
    return g_build_filename(FOLDER, window_between(start, start + 60 * SECOND).name, NULL);
}

static void assert_minutes(const char *expected) {
    g_autoptr(GArray) windows = list_windows(FOLDER, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < windows->len; i++)
        g_string_append_printf(text, "%s%lu", i ? " " : "",
                               (g_array_index(windows, struct window, i).start - EVENING) / 60 /
                                   SECOND);
    assert_string_equal(text->str, expected);
}

static struct profile *merged(void) {
    struct profile *profile = merge_windows(FOLDER, &(struct selection){0}, 0, NULL);
    assert_non_null(profile);
    return profile;
}

static void old_windows_go_and_nothing_else(G_GNUC_UNUSED void **state) {
    g_autoptr(Store) store =
        store_open(FOLDER, (struct store_limits){120 * SECOND, TIME_NEVER}, NULL);
    static const char *const others[] = {
        FOLDER "/slow.pb.gz",
        FOLDER "/stubscope-20200101T000000.000Z-20200101T000100.000Z.pb.gz.keep",
        FOLDER "/stubscope-20200230T000000.000Z-20200230T000100.000Z.pb.gz",
        FOLDER "/stubscope-20200101T000000.000Z-20200101T000100.000Z.pb.gz",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(others) - 1; i++)
        assert_true(g_file_set_contents(others[i], "", 0, NULL));
    assert_int_equal(symlink("slow.pb.gz", others[3]), 0);
    for (uint64_t minute = 0; minute < 4; minute++)
        assert_true(add_minute(store, minute, shop));
    assert_minutes("2 3");
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_int_equal(access(others[i], F_OK), 0);
}

static void the_size_cap_spares_the_window_just_written(G_GNUC_UNUSED void **state) {
    struct store *store = store_open(FOLDER, NO_LIMITS, NULL);
    assert_true(add_minute(store, 5, shop));
    store_close(store);
    g_autoptr(GArray) windows = list_windows(FOLDER, NULL);
    uint64_t size = g_array_index(windows, struct window, 0).size;
    store = store_open(FOLDER, (struct store_limits){TIME_NEVER, size * 5 / 2}, NULL);
    assert_true(add_minute(store, 6, shop) && add_minute(store, 7, shop));
    assert_minutes("6 7");
    assert_true(add_minute(store, 1, shop));
    assert_minutes("1 7");
    store_close(store);
}

static void on_a_nearly_full_disk_the_folder_keeps_its_size(G_GNUC_UNUSED void **state) {
    g_autoptr(Store) store = store_open(FOLDER, NO_LIMITS, NULL);
    for (uint64_t minute = 0; minute < 40; minute++) {
        is_nearly_full = minute >= 9;
        /* Their sizes differ, so a new one may need the room of two. */
        assert_true(add_minute(store, minute, minute % 3 ? shop : backup));
    }
    g_autoptr(GArray) windows = list_windows(FOLDER, NULL);
    assert_in_range(windows->len, 7, 10);
    g_autoptr(Profile) profile = merged();
    assert_non_null(strstr(profile->notes->pdata[2], "nearly full"));
}

static void a_folder_is_private_has_one_writer_and_comes_back(G_GNUC_UNUSED void **state) {
    g_autoptr(Store) store = store_open(FOLDER, NO_LIMITS, NULL);
    remove_folder(FOLDER);
    assert_true(add_minute(store, 0, shop));
    g_autoptr(GError) error = NULL;
    assert_null(store_open(FOLDER, NO_LIMITS, &error));
    assert_non_null(strstr(error->message, "another recording"));
    g_autofree char *path = path_of(0);
    struct stat folder = {0}, file = {0};
    assert_true(stat(FOLDER, &folder) == 0 && stat(path, &file) == 0);
    assert_int_equal((folder.st_mode | file.st_mode) & 077, 0);
}

static void a_minute_that_comes_twice_is_kept_twice(G_GNUC_UNUSED void **state) {
    g_autoptr(Store) store = store_open(FOLDER, NO_LIMITS, NULL);
    assert_true(add_minute(store, 0, shop) && add_minute(store, 0, backup));
    g_autoptr(Profile) profile = merged();
    assert_written(profile, NULL, "java;work 60\ntar;work 60\n");
}

static void windows_wait_until_they_can_be_written(G_GNUC_UNUSED void **state) {
    g_autoptr(Store) store = store_open(FOLDER, NO_LIMITS, NULL);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max});
    bool is_written = add_minute(store, 0, shop) || add_minute(store, 1, shop);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(is_written);
    assert_minutes("");
    assert_true(add_minute(store, 2, shop));
    assert_minutes("0 1 2");
}

static void a_reused_pid_keeps_its_labels_apart(G_GNUC_UNUSED void **state) {
    g_autoptr(Store) store = store_open(FOLDER, NO_LIMITS, NULL);
    assert_true(add_minute(store, 0, shop) && add_minute(store, 1, backup));
    char *units[] = {(char *)"shop", NULL}, *processes[] = {(char *)"java", NULL};
    const struct selection selections[] = {{.units = units}, {.processes = processes}};
    for (size_t i = 0; i < G_N_ELEMENTS(selections); i++) {
        g_autoptr(Profile) profile = merged();
        assert_string_equal(profile->info.host, "web-1");
        assert_int_equal(profile->locations->len, 3);
        assert_true(select_samples(profile, &selections[i], "it", NULL));
        assert_written(profile, NULL, "java;work 60\n");
    }
}

static void missing_and_damaged_windows_are_gaps(G_GNUC_UNUSED void **state) {
    g_autoptr(Store) store = store_open(FOLDER, NO_LIMITS, NULL);
    for (uint64_t minute = 0; minute < 6; minute++)
        assert_true(minute == 1 || add_minute(store, minute, shop));
    g_autofree char *cut = path_of(3), *empty = path_of(4);
    assert_true(truncate(cut, 100) == 0 && truncate(empty, 0) == 0);
    struct period period = {.from = {MOMENT_ELAPSED, 30 * SECOND},
                            .to = {MOMENT_DATE, EVENING + 310 * SECOND}};
    g_autoptr(Profile) profile =
        merge_windows(FOLDER, &(struct selection){.period = period}, 0, NULL);
    assert_written(profile, NULL, "java;work 100\n");
    const struct interval gaps[] = {{EVENING + 60 * SECOND, EVENING + 120 * SECOND},
                                    {EVENING + 180 * SECOND, EVENING + 300 * SECOND}};
    assert_int_equal(profile->gaps->len, 2);
    assert_memory_equal(profile->gaps->data, gaps, sizeof gaps);
    /* The range, the gaps, the damage, and the windows' one kind of note. */
    assert_int_equal(profile->notes->len, 4);
    assert_true(g_str_has_prefix(profile->notes->pdata[2], "2 damaged"));
}

static void another_frequency_keeps_its_share_of_the_time(G_GNUC_UNUSED void **state) {
    g_autoptr(Store) store = store_open(FOLDER, NO_LIMITS, NULL);
    g_autoptr(Profile) faster = made_up_window(60, 120);
    faster->info.sample_ns /= 4;
    add_work(faster, 60, 120, backup, "work");
    assert_true(add_minute(store, 0, shop) && store_add(store, faster, NULL));
    g_autoptr(Profile) profile = merged();
    assert_written(profile, NULL, "java;work 60\ntar;work 15\n");
}

static void add_long_window(void) {
    g_autoptr(Store) store = store_open(FOLDER, NO_LIMITS, NULL);
    g_autoptr(Profile) window = made_up_window(0, 4000);
    add_work(window, 0, 3000, shop, "serve");
    add_work(window, 3000, 3001, (struct process_labels){"cron", "cron.service", NULL}, "wake");
    add_work(window, 3001, 3997, backup, "deflate");
    add_work(window, 3997, 4000, backup, "read");
    assert_true(store_add(store, window, NULL));
}

static void thinning_keeps_the_sum_of_each_program(G_GNUC_UNUSED void **state) {
    add_long_window();
    char *names[] = {(char *)"java", (char *)"cron", (char *)"tar"};
    const unsigned sums[] = {3000, 1, 999};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Profile) all = merge_windows(FOLDER, &(struct selection){0}, 1000, NULL);
        assert_true(all->info.thinning == 4 && all->samples->len == 1001);
        assert_in_range((unsigned)effective_samples(all), 1000, 1001);
        struct selection one = {.processes = (char *[]){names[i], NULL}};
        assert_true(select_samples(all, &one, "it", NULL));
        assert_int_equal(all->totals.samples, sums[i]);
    }
}

static void thinning_spares_a_small_selection(G_GNUC_UNUSED void **state) {
    add_long_window();
    const struct selection selections[] = {
        {.containers = (char *[]){(char *)"0123456789abcdef", NULL}},
        {.threads = (char *[]){(char *)"t?r", NULL}},
        {.period.from = {MOMENT_ELAPSED, 3001 * SECOND}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(selections); i++) {
        struct selection selection = selections[i];
        g_autoptr(Profile) part = merge_windows(FOLDER, &selection, 1000, NULL);
        selection.period = (struct period){0};
        assert_true(part->info.thinning == 1 && select_samples(part, &selection, "it", NULL));
        assert_written(part, NULL, "tar;deflate 996\ntar;read 3\n");
    }
    struct selection mistyped = {.units = (char *[]){(char *)"corn", NULL}};
    g_autoptr(Profile) none = merge_windows(FOLDER, &mistyped, 1000, NULL);
    g_autoptr(GError) error = NULL;
    assert_false(select_samples(none, &mistyped, "it", &error));
    assert_non_null(strstr(error->message, "cron.service"));
}

static void a_small_file_is_thinned_no_more_than_its_neighbour(G_GNUC_UNUSED void **state) {
    g_autoptr(Store) store = store_open(FOLDER, NO_LIMITS, NULL);
    g_autoptr(Profile) varied = made_up_window(0, 900), spinning = made_up_window(900, 1800);
    for (uint64_t time = 0; time < 900; time++) {
        g_autofree char *function = g_strdup_printf("f%lu", time);
        add_work(varied, time, time + 1, shop, function);
    }
    add_work(spinning, 900, 1800, shop, "spin");
    assert_true(store_add(store, varied, NULL) && store_add(store, spinning, NULL));
    g_autoptr(Profile) profile = merge_windows(FOLDER, &(struct selection){0}, 1800, NULL);
    assert_int_equal(profile->samples->len, 1800);
}

#define TEST(name) cmocka_unit_test_teardown(name, clean_up)

int main(void) {
    char scratch[] = "/var/tmp/stubscope-test-XXXXXX";
    if (!mkdtemp(scratch) || chdir(scratch) != 0)
        return 1;
    umask(0);
    const struct CMUnitTest tests[] = {
        TEST(old_windows_go_and_nothing_else),
        TEST(the_size_cap_spares_the_window_just_written),
        TEST(on_a_nearly_full_disk_the_folder_keeps_its_size),
        TEST(a_folder_is_private_has_one_writer_and_comes_back),
        TEST(a_minute_that_comes_twice_is_kept_twice),
        TEST(windows_wait_until_they_can_be_written),
        TEST(a_reused_pid_keeps_its_labels_apart),
        TEST(missing_and_damaged_windows_are_gaps),
        TEST(another_frequency_keeps_its_share_of_the_time),
        TEST(thinning_keeps_the_sum_of_each_program),
        TEST(thinning_spares_a_small_selection),
        TEST(a_small_file_is_thinned_no_more_than_its_neighbour),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(scratch);
    return failures;
}
