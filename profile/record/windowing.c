#include "profile/record/windowing.h"

#include <inttypes.h>
#include <signal.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/notice.h"
#include "profile/pipeline.h"
#include "profile/record/status.h"

/* Just before the session would put a later sample into the open window. */
#define FLUSH_DELAY_NS (NAMING_DELAY_NS - 50 * NS_PER_MS)
/* The two clocks are slewed alike. They part only when the date is set, or after a suspend. */
#define CLOCK_STEP_NS (100 * NS_PER_MS)
#define MAX_NOTES_SHOWN 100

struct windowing {
    const struct window_options *options;
    struct store *store;
    struct pusher *pusher;
    struct status *status;

    struct profile *profile;
    uint64_t lead;   /* of the date over our clock */
    uint64_t began;  /* the open window */
    uint64_t polled; /* the last time at which `lead` held */

    GHashTable *notes_shown;
    bool is_failing;
    uint64_t windows, samples, lost;
};

/* Unless it is within a step of `known`. A delay between the two readings is no step. */
static uint64_t measure_lead(uint64_t known) {
    uint64_t before, date, after;
    do {
        before = clock_now_ns();
        date = clock_ns(CLOCK_REALTIME);
        after = clock_now_ns();
    } while (after - before > NS_PER_MS);
    return ABS((int64_t)(date - after - known)) < CLOCK_STEP_NS ? known : date - after;
}

static struct profile *new_window(void) {
    struct profile *profile = profile_new();
    profile->info.is_windowed = profile->info.stacks_unwound = true;
    return profile;
}

struct windowing *windowing_new(const struct window_options *options, GError **error) {
    g_autoptr(Windowing) windowing = g_new(struct windowing, 1);
    *windowing = (struct windowing){
        .options = options,
        .store = store_open(options->folder, options->limits, error),
        .profile = new_window(),
        .notes_shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    if (!windowing->store)
        return NULL;
    windowing->status = status_new(options->folder, options->metrics, error);
    if (!windowing->status)
        return NULL;
    if (options->push.url) {
        windowing->pusher = pusher_new(&options->push, options->folder, error);
        if (!windowing->pusher)
            return NULL;
    }
    return g_steal_pointer(&windowing);
}

void windowing_free(struct windowing *windowing) {
    pusher_free(windowing->pusher);
    g_clear_pointer(&windowing->status, status_free);
    g_clear_pointer(&windowing->store, store_close);
    profile_free(windowing->profile);
    g_hash_table_unref(windowing->notes_shown);
    g_free(windowing);
}

struct profile *windowing_profile(const struct windowing *windowing) {
    return windowing->profile;
}

void windowing_begin(struct windowing *windowing, bool runs_command) {
    signal(SIGPIPE, SIG_IGN); /* the reader of our messages may not last as long */
    windowing->lead = measure_lead(0);
    windowing->began = windowing->polled = clock_now_ns();
    if (!runs_command) /* systemd's socket is a command's to use */
        status_ready(windowing->status);
}

/* Each window holds its own notes. A log needs each kind once. */
static void show_new_notes(struct windowing *windowing) {
    const GPtrArray *notes = windowing->profile->notes;
    for (guint i = 0; i < notes->len; i++)
        if (g_hash_table_size(windowing->notes_shown) < MAX_NOTES_SHOWN &&
            g_hash_table_add(windowing->notes_shown, kind_of_note(notes->pdata[i])))
            notice("%s", (const char *)notes->pdata[i]);
}

static void count_window(struct windowing *windowing, const GError *failure) {
    const struct profile *profile = windowing->profile;
    struct window_counts counts = {
        .samples = (uint64_t)profile->totals.samples,
        .lost = profile->info.lost_samples,
        .incomplete = (uint64_t)profile->totals.incomplete,
        .unnamed = (uint64_t)profile->totals.unnamed,
        .write_failure = failure ? failure->message : NULL,
        .push = pusher_status(windowing->pusher),
    };
    status_add_window(windowing->status, &counts);
    windowing->windows++;
    windowing->samples += counts.samples;
    windowing->lost += counts.lost;
}

/* Returns why it is not saved, or NULL. */
static GError *end_window(struct windowing *windowing, struct session *session, uint64_t until) {
    struct profile *profile = windowing->profile, *next = new_window();
    next->info.title = g_strdup(profile->info.title);
    profile->info.is_windowed = profile->info.stacks_unwound = true;
    g_autoptr(GError) flush_error = NULL;
    if (!session_flush(session, until, next, &flush_error))
        profile_note(profile, "samples were lost: %s", flush_error->message);
    profile->info.start_unix_ns = profile->info.start_time + windowing->lead;
    GError *failure = NULL;
    store_add(windowing->store, profile, &failure);
    show_new_notes(windowing);
    count_window(windowing, failure);
    pusher_wake(windowing->pusher);
    profile_free(profile);
    windowing->profile = next;
    windowing->began = until;
    return failure;
}

static void end_window_and_go_on(struct windowing *windowing, struct session *session,
                                 uint64_t until) {
    g_autoptr(GError) failure = end_window(windowing, session, until);
    if (failure && !windowing->is_failing)
        notice("%s; sampling goes on, and the latest windows wait in memory", failure->message);
    else if (!failure && windowing->is_failing)
        notice("windows are written to %s again", windowing->options->folder);
    windowing->is_failing = failure != NULL;
}

int windowing_poll(struct windowing *windowing, struct session *session) {
    status_alive(windowing->status);
    uint64_t now = clock_now_ns(), lead = measure_lead(windowing->lead);
    if (lead != windowing->lead)
        end_window_and_go_on(windowing, session, windowing->polled);
    windowing->lead = lead;
    windowing->polled = now;

    /* Windows end on round times of day. After a stall, one window covers several. */
    uint64_t every = windowing->options->every_ns;
    uint64_t overdue = (now - FLUSH_DELAY_NS + lead) % every, end = now - FLUSH_DELAY_NS - overdue;
    if ((int64_t)(end - windowing->began) <= 0)
        return (int)MIN((every - overdue) / NS_PER_MS + 1, G_MAXINT);
    end_window_and_go_on(windowing, session, end);
    return 0;
}

bool windowing_finish(struct windowing *windowing, struct session *session, GError **error) {
    g_autoptr(GError) failure = end_window(windowing, session, TIME_NEVER);
    if (failure) {
        const char *elsewhere = store_save_elsewhere(windowing->store);
        return fail_with(error, ERROR_SYSTEM, "%s; the last windows are %s%s", failure->message,
                         elsewhere ? "saved in " : "lost", elsewhere ?: "");
    }
    notice("recorded %" PRIu64 " window%s in %s: %" PRIu64 " samples, %" PRIu64 " lost",
           windowing->windows, windowing->windows == 1 ? "" : "s", windowing->options->folder,
           windowing->samples, windowing->lost);
    return true;
}
