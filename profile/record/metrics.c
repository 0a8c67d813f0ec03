#include "profile/record/metrics.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/proc_files.h"
#include "base/text.h"

struct metric {
    const char *name;
    const char *help;
    double value;
};

void metrics_add_window(struct metrics *metrics, const struct window_counts *window) {
    metrics->windows++;
    metrics->samples += window->samples;
    metrics->lost += window->lost;
    metrics->incomplete += window->incomplete;
    metrics->unnamed += window->unnamed;
    metrics->incomplete_share = share_of_samples(window, window->incomplete);
    metrics->unnamed_share = share_of_samples(window, window->unnamed);
    metrics->push = window->push;
    if (window->write_failure)
        metrics->unsaved_windows++;
    else
        metrics->saved_at = g_get_real_time() / G_USEC_PER_SEC;
}

static double own_processor_seconds(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / G_USEC_PER_SEC;
}

static double own_resident_bytes(void) {
    g_autofree char *sizes = process_read_text(OWN_PROCESS, "statm", NULL);
    const char *resident = sizes ? strchr(sizes, ' ') : NULL;
    return resident ? g_ascii_strtod(resident, NULL) * getpagesize() : 0;
}

static GString *label_value(const char *text) {
    g_autofree char *one_line = printable(text);
    GString *value = g_string_new(one_line);
    g_string_replace(value, "\\", "\\\\", 0);
    g_string_replace(value, "\"", "\\\"", 0);
    return value;
}

static GString *format_metrics(const struct metrics *metrics) {
    const struct metric list[] = {
        {"windows_total", "Windows that have ended.", (double)metrics->windows},
        {"unsaved_windows_total", "Windows that could not be written.",
         (double)metrics->unsaved_windows},
        {"last_saved_timestamp_seconds", "When a window was last written, or 0.",
         (double)metrics->saved_at},
        {"samples_total", "Samples in the windows.", (double)metrics->samples},
        {"lost_samples_total", "Samples that were lost.", (double)metrics->lost},
        {"incomplete_samples_total", "Samples whose stack did not reach its root.",
         (double)metrics->incomplete},
        {"unnamed_samples_total", "Samples in code without a name.", (double)metrics->unnamed},
        {"incomplete_ratio", "The incomplete share of the last window.", metrics->incomplete_share},
        {"unnamed_ratio", "The unnamed share of the last window.", metrics->unnamed_share},
        {"push_backlog_windows", "Windows that wait to be pushed.", (double)metrics->push.backlog},
        {"push_sent_windows_total", "Windows that the server took.", (double)metrics->push.sent},
        {"push_dropped_windows_total", "Windows that will never be pushed.",
         (double)metrics->push.dropped},
        {"push_failures_total", "Pushes that failed, to be repeated.",
         (double)metrics->push.failures},
        {"cpu_seconds_total", "The recorder's own processor time.", own_processor_seconds()},
        {"resident_memory_bytes", "The recorder's own memory.", own_resident_bytes()},
    };
    g_autoptr(GString) folder = label_value(metrics->folder);
    GString *text = g_string_new(NULL);
    for (const struct metric *metric = list; metric < list + G_N_ELEMENTS(list); metric++) {
        g_autofree char *name = g_strconcat("stubscope_record_", metric->name, NULL);
        const char *type = g_str_has_suffix(name, "_total") ? "counter" : "gauge";
        g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n%s{folder=\"%s\"} %.15g\n", name,
                               metric->help, name, type, name, folder->str, metric->value);
    }
    return text;
}

bool metrics_write(const struct metrics *metrics, const char *path, GError **error) {
    struct stat old;
    if (lstat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return fail_with(error, ERROR_SYSTEM, "cannot write metrics to %s: not a regular file",
                         path);
    g_autoptr(GString) text = format_metrics(metrics);
    if (g_file_set_contents_full(path, text->str, (gssize)text->len, G_FILE_SET_CONTENTS_CONSISTENT,
                                 0644, error))
        return true;
    g_prefix_error(error, "cannot write metrics: ");
    return false;
}
