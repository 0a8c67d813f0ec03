#include "profile/record/status.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/notice.h"
#include "base/text.h"
#include "profile/record/metrics.h"

#define PINGS_PER_TIMEOUT 4

struct status {
    struct metrics metrics;
    const char *metrics_path;
    bool metrics_failed; /* last time */
    bool notifies;
    uint64_t ping_interval; /* 0 without a watchdog */
    uint64_t last_ping;
};

struct status *status_new(const char *folder, const char *metrics_path, GError **error) {
    g_autoptr(Status) status = g_new0(struct status, 1);
    status->metrics.folder = g_canonicalize_filename(folder, NULL);
    status->metrics_path = metrics_path;
    if (metrics_path && !metrics_write(&status->metrics, metrics_path, error))
        return NULL;
    return g_steal_pointer(&status);
}

void status_ready(struct status *status) {
    status->notifies = true;
    uint64_t timeout_us;
    if (sd_watchdog_enabled(false, &timeout_us) > 0)
        status->ping_interval = timeout_us * 1000 / PINGS_PER_TIMEOUT;
    sd_notify(false, "READY=1\nSTATUS=Sampling the first window");
}

void status_alive(struct status *status) {
    uint64_t now = clock_now_ns();
    if (status->ping_interval == 0 || now - status->last_ping < status->ping_interval)
        return;
    status->last_ping = now;
    sd_notify(false, "WATCHDOG=1");
}

static void notify_window(const struct window_counts *window, uint64_t number) {
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line,
                    "Window %" PRIu64 ": %" PRIu64 " samples, %" PRIu64
                    " lost, %.1f%% incomplete, %.1f%% unnamed",
                    number, window->samples, window->lost,
                    100 * share_of_samples(window, window->incomplete),
                    100 * share_of_samples(window, window->unnamed));
    if (window->write_failure)
        g_string_append_printf(line, "; not saved: %s", window->write_failure);
    if (*window->push.problem)
        g_string_append_printf(line, "; %" PRIu64 " to push: %s", window->push.backlog,
                               window->push.problem);
    /* A server's words with a line break would be further orders to systemd. */
    g_autofree char *one_line = printable(line->str);
    sd_notifyf(false, "STATUS=%s", one_line);
}

void status_add_window(struct status *status, const struct window_counts *window) {
    metrics_add_window(&status->metrics, window);
    if (status->notifies)
        notify_window(window, status->metrics.windows);
    g_autoptr(GError) error = NULL;
    if (status->metrics_path && !metrics_write(&status->metrics, status->metrics_path, &error) &&
        !status->metrics_failed)
        notice("%s", error->message);
    status->metrics_failed = error != NULL;
}

void status_free(struct status *status) {
    g_free(status->metrics.folder);
    g_free(status);
}
