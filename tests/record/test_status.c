/* What systemd and Prometheus are told of made-up windows. */
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "profile/record/status.h"
#include "tests/support/unit.h"

static char *folder, *metrics, *socket_path;
static int systemd;

static int set_up(G_GNUC_UNUSED void **state) {
    folder = g_dir_make_tmp("stubscope-test-XXXXXX", NULL);
    metrics = g_build_filename(folder, "a.prom", NULL);
    socket_path = g_build_filename(folder, "notify", NULL);
    g_setenv("NOTIFY_SOCKET", socket_path, true);
    g_setenv("WATCHDOG_USEC", "1", true);
    g_unsetenv("WATCHDOG_PID");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, socket_path, sizeof address.sun_path);
    systemd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return bind(systemd, (struct sockaddr *)&address, sizeof address);
}

static int tear_down(G_GNUC_UNUSED void **state) {
    close(systemd);
    unlink(metrics);
    unlink(socket_path);
    int result = rmdir(folder);
    g_free(socket_path);
    g_free(metrics);
    g_free(folder);
    return result;
}

/* "" if there is none. */
static const char *next_message(void) {
    static char message[512];
    ssize_t size = recv(systemd, message, sizeof message - 1, 0);
    message[MAX(size, 0)] = '\0';
    return message;
}

static double metric(const char *name) {
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(metrics, &text, NULL, NULL));
    g_autofree char *start =
        g_strconcat("\nstubscope_record_", name, "{folder=\"/a \\\"b\\\" \\\\x0a\"} ", NULL);
    const char *line = strstr(text, start);
    assert_non_null(line);
    return g_ascii_strtod(line + strlen(start), NULL);
}

static const struct window_counts good = {
    .samples = 1000, .lost = 1, .incomplete = 2, .unnamed = 3};
static const struct window_counts bad = {
    .samples = 200,
    .lost = 4,
    .incomplete = 50,
    .unnamed = 25,
    .write_failure = "the disk is full",
    .push = {.backlog = 7, .sent = 8, .dropped = 9, .failures = 10, .problem = "503\nSTOPPING=1"},
};

static void metrics_add_up(G_GNUC_UNUSED void **state) {
    g_autoptr(Status) status = status_new("/a \"b\" \n/", metrics, NULL);
    assert_true(metric("windows_total") == 0);
    status_add_window(status, &(struct window_counts){.write_failure = "the disk is full"});
    assert_true(metric("unnamed_ratio") == 0);
    assert_true(metric("last_saved_timestamp_seconds") == 0);
    status_add_window(status, &good);
    status_add_window(status, &bad);
    static const struct {
        const char *name;
        double value;
    } expected[] = {
        {"windows_total", 3},
        {"unsaved_windows_total", 2},
        {"samples_total", 1200},
        {"lost_samples_total", 5},
        {"incomplete_samples_total", 52},
        {"unnamed_samples_total", 28},
        {"incomplete_ratio", 0.25},
        {"unnamed_ratio", 0.125},
        {"push_backlog_windows", 7},
        {"push_sent_windows_total", 8},
        {"push_dropped_windows_total", 9},
        {"push_failures_total", 10},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_true(metric(expected[i].name) == expected[i].value);
    assert_true(metric("last_saved_timestamp_seconds") > 0);
    assert_true(metric("cpu_seconds_total") > 0);
    assert_true(metric("resident_memory_bytes") > 0);
}

static void metrics_replace_only_a_regular_file(G_GNUC_UNUSED void **state) {
    g_autoptr(GError) error = NULL;
    assert_null(status_new("/a", socket_path, &error));
    assert_non_null(strstr(error->message, "not a regular file"));
    assert_string_equal(next_message(), "");
}

static void systemd_hears_one_line_a_window(G_GNUC_UNUSED void **state) {
    g_autoptr(Status) status = status_new("/a", NULL, NULL);
    status_ready(status);
    assert_true(g_str_has_prefix(next_message(), "READY=1\n"));
    status_alive(status);
    assert_string_equal(next_message(), "WATCHDOG=1");
    status_add_window(status, &good);
    assert_string_equal(next_message(),
                        "STATUS=Window 1: 1000 samples, 1 lost, 0.2% incomplete, 0.3% unnamed");
    status_add_window(status, &bad);
    assert_string_equal(next_message(),
                        "STATUS=Window 2: 200 samples, 4 lost, 25.0% incomplete, 12.5% unnamed; "
                        "not saved: the disk is full; 7 to push: 503\\x0aSTOPPING=1");
}

static void systemd_hears_nothing_until_ready(G_GNUC_UNUSED void **state) {
    g_autoptr(Status) status = status_new("/a", NULL, NULL);
    status_alive(status);
    status_add_window(status, &good);
    assert_string_equal(next_message(), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(metrics_add_up, set_up, tear_down),
        cmocka_unit_test_setup_teardown(metrics_replace_only_a_regular_file, set_up, tear_down),
        cmocka_unit_test_setup_teardown(systemd_hears_one_line_a_window, set_up, tear_down),
        cmocka_unit_test_setup_teardown(systemd_hears_nothing_until_ready, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
