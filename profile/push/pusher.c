#include "profile/push/pusher.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "base/error.h"
#include "base/notice.h"
#include "base/text.h"
#include "profile/formats/pprof/pprof.h"
#include "profile/push/backlog.h"
#include "profile/push/client.h"
#include "profile/push/requests.h"

#define FIRST_DELAY (G_TIME_SPAN_SECOND / 4)
#define MAX_DELAY G_TIME_SPAN_MINUTE
#define MAX_RETRY_AFTER_SECONDS 600
#define TIME_AT_THE_END (5 * G_TIME_SPAN_SECOND)
#define TIME_FOR_LAST_ANSWERS (3 * G_TIME_SPAN_SECOND)
#define NO_DEADLINE G_MAXINT64
/* Unpacked, that is about half of the burst that the server allows. */
#define BATCH_BYTES (256 << 10)

static const char mark_of[] = {[VERDICT_TAKEN] = '+', [VERDICT_LATER] = '.', [VERDICT_NEVER] = '-'};

enum outcome {
    OUTCOME_SENT,
    OUTCOME_DROPPED,
    OUTCOME_EMPTY, /* it needs no request, and so says nothing about the server */
};

struct pusher {
    const struct push_options *options;
    GThread *thread;
    _Atomic int64_t deadline;

    /* Not GLib's, which ThreadSanitizer cannot see. Never held over the network or the disk. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool has_news;
    struct push_status shown;

    /* The thread's own. */
    struct client *client;
    struct backlog backlog;
    struct push_status status;
    int64_t delay;        /* the longest wait after the last failure; 0 after a final answer */
    int64_t next_attempt; /* by g_get_monotonic_time, as are the other times */
    bool is_dropping;
    bool is_catching_up;
};

static void show_status(struct pusher *pusher) {
    pusher->status.backlog = pusher->backlog.waiting->len;
    pthread_mutex_lock(&pusher->lock);
    pusher->shown = pusher->status;
    pthread_mutex_unlock(&pusher->lock);
}

static void set_problem(struct pusher *pusher, const char *problem) {
    g_autofree char *text = printable(problem);
    char *kept = pusher->status.problem;
    g_strlcpy(kept, text, sizeof pusher->status.problem);
    const char *end;
    g_utf8_validate(kept, -1, &end);
    kept[end - kept] = '\0';
}

/* A day's windows may all fail alike, so the log gets the first of a run. */
static void give_up(struct pusher *pusher, const char *problem) {
    if (!pusher->is_dropping)
        notice("cannot push %s, and will not try it again: %s",
               backlog_oldest(&pusher->backlog)->name, problem);
    pusher->is_dropping = true;
    set_problem(pusher, problem);
}

/* The wait is random, so that a fleet does not come back all at once. */
static void try_later(struct pusher *pusher, const char *problem, int64_t retry_after) {
    if (!pusher->is_catching_up)
        notice("cannot push for now, so windows wait in %s: %s", pusher->backlog.folder, problem);
    pusher->is_catching_up = true;
    pusher->delay = CLAMP(2 * pusher->delay, FIRST_DELAY, MAX_DELAY);
    int64_t wait = g_random_int_range((gint32)pusher->delay / 2, (gint32)pusher->delay);
    int64_t asked = CLAMP(retry_after, 0, MAX_RETRY_AFTER_SECONDS) * G_TIME_SPAN_SECOND;
    pusher->next_attempt = g_get_monotonic_time() + asked + wait;
    pusher->status.failures++;
    set_problem(pusher, problem);
}

static GPtrArray *requests_of_oldest(const struct pusher *pusher, GError **error) {
    const struct window *window = backlog_oldest(&pusher->backlog);
    g_autoptr(GBytes) pprof = unpack_window(pusher->backlog.folder, window, error);
    if (!pprof)
        return NULL;
    g_autoptr(Profile) profile = profile_new();
    bool is_read = pprof_add(pprof, window->name, NULL, NULL, profile, error);
    return is_read ? push_requests(profile, pusher->options->labels) : NULL;
}

/* Several at once, since the server holds each answer until its next flush, twice a second.
 * Returns false if some must be tried again. */
static bool push_batch(struct pusher *pusher, const GPtrArray *requests, char *marks) {
    const char *bodies[MAX_POSTS];
    guint places[MAX_POSTS], count = 0;
    for (guint i = 0, size = 0; i < requests->len && count < MAX_POSTS && size < BATCH_BYTES; i++) {
        if (marks[i] == mark_of[VERDICT_LATER]) {
            places[count] = i;
            size += (guint)strlen(bodies[count++] = requests->pdata[i]);
        }
    }
    struct answer answers[MAX_POSTS];
    client_post(pusher->client, count, bodies, answers);
    const struct answer *later = NULL;
    for (guint i = 0; i < count; i++) {
        const struct answer *answer = &answers[i];
        marks[places[i]] = mark_of[answer->verdict];
        if (answer->verdict != VERDICT_LATER)
            pusher->delay = 0;
        else if (!later || answer->retry_after > later->retry_after)
            later = answer;
        if (answer->verdict == VERDICT_NEVER)
            give_up(pusher, answer->problem);
    }
    if (later)
        try_later(pusher, later->problem, later->retry_after);
    for (guint i = 0; i < count; i++)
        g_free(answers[i].problem);
    return !later;
}

static void finish_oldest(struct pusher *pusher, enum outcome outcome) {
    backlog_set_marks(&pusher->backlog, ALL_DONE);
    pusher->status.dropped += outcome == OUTCOME_DROPPED;
    if (outcome == OUTCOME_SENT) {
        pusher->status.sent++;
        pusher->is_dropping = false;
        set_problem(pusher, "");
    }
    if (pusher->is_catching_up && pusher->delay == 0 && !backlog_oldest(&pusher->backlog)) {
        notice("the server answers again, and no window waits");
        pusher->is_catching_up = false;
    }
}

/* A request that the end cuts off would be repeated by the next recording. */
static bool has_time(const struct pusher *pusher) {
    return g_get_monotonic_time() < pusher->deadline - TIME_FOR_LAST_ANSWERS;
}

/* Returns false if it must be tried again. */
static bool push_oldest(struct pusher *pusher) {
    struct backlog *backlog = &pusher->backlog;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) requests = requests_of_oldest(pusher, &error);
    if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_MFILE) ||
        g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NFILE) ||
        g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOMEM)) {
        try_later(pusher, error->message, 0);
        return false;
    }
    if (!requests) {
        if (!g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
            give_up(pusher, error->message);
        finish_oldest(pusher, OUTCOME_DROPPED);
        return true;
    }
    if (requests->len == 0) {
        finish_oldest(pusher, OUTCOME_EMPTY);
        return true;
    }
    g_autofree char *marks = g_strnfill(requests->len, mark_of[VERDICT_LATER]);
    memcpy(marks, backlog_marks(backlog), strnlen(backlog_marks(backlog), requests->len));
    while (strchr(marks, mark_of[VERDICT_LATER])) {
        bool may_go_on = has_time(pusher) && push_batch(pusher, requests, marks);
        if (strchr(marks, mark_of[VERDICT_LATER]) && strcmp(marks, backlog_marks(backlog)) != 0)
            backlog_set_marks(backlog, marks);
        if (!may_go_on)
            return false;
    }
    finish_oldest(pusher, strchr(marks, mark_of[VERDICT_NEVER]) ? OUTCOME_DROPPED : OUTCOME_SENT);
    return true;
}

static bool is_due(const struct pusher *pusher) {
    return backlog_oldest(&pusher->backlog) && g_get_monotonic_time() >= pusher->next_attempt;
}

/* Returns whether the folder has changed. */
static bool wait_for_work(struct pusher *pusher) {
    int64_t due = pusher->next_attempt;
    struct timespec until = {due / G_USEC_PER_SEC, due % G_USEC_PER_SEC * 1000};
    pthread_mutex_lock(&pusher->lock);
    while (!pusher->has_news && pusher->deadline == NO_DEADLINE && !is_due(pusher)) {
        if (backlog_oldest(&pusher->backlog))
            pthread_cond_clockwait(&pusher->changed, &pusher->lock, CLOCK_MONOTONIC, &until);
        else
            pthread_cond_wait(&pusher->changed, &pusher->lock);
    }
    bool has_news = pusher->has_news;
    pusher->has_news = false;
    pthread_mutex_unlock(&pusher->lock);
    return has_news;
}

static gpointer run(gpointer data) {
    struct pusher *pusher = data;
    while (pusher->deadline == NO_DEADLINE) {
        if (wait_for_work(pusher))
            pusher->status.dropped += backlog_refresh(&pusher->backlog);
        else if (pusher->deadline == NO_DEADLINE)
            push_oldest(pusher);
        show_status(pusher);
    }
    backlog_refresh(&pusher->backlog);
    while (backlog_oldest(&pusher->backlog) && has_time(pusher) && push_oldest(pusher))
        continue;
    guint left = pusher->backlog.waiting->len;
    if (left > 0)
        notice("%u window%s not pushed; the next recording into %s will try again", left,
               left == 1 ? " is" : "s are", pusher->backlog.folder);
    return NULL;
}

struct pusher *pusher_new(const struct push_options *options, const char *folder, GError **error) {
    g_autoptr(Pusher) pusher = g_new(struct pusher, 1);
    *pusher = (struct pusher){.options = options,
                              .deadline = NO_DEADLINE,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
    if (!backlog_init(&pusher->backlog, folder, error) ||
        !check_push_labels(options->labels, error))
        return NULL;
    pusher->client = client_new(options, &pusher->deadline, error);
    return pusher->client ? g_steal_pointer(&pusher) : NULL;
}

void pusher_wake(struct pusher *pusher) {
    if (!pusher)
        return;
    pthread_mutex_lock(&pusher->lock);
    pusher->has_news = true;
    pthread_cond_signal(&pusher->changed);
    pthread_mutex_unlock(&pusher->lock);
    if (pusher->thread)
        return;
    /* Not before, or a recorded command would inherit libcurl's sockets. It takes no signal. */
    sigset_t all, old_mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old_mask);
    pusher->thread = g_thread_new("push", run, pusher);
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
}

struct push_status pusher_status(struct pusher *pusher) {
    if (!pusher)
        return (struct push_status){0};
    pthread_mutex_lock(&pusher->lock);
    struct push_status status = pusher->shown;
    pthread_mutex_unlock(&pusher->lock);
    return status;
}

void pusher_free(struct pusher *pusher) {
    if (!pusher)
        return;
    if (pusher->thread) {
        pusher->deadline = g_get_monotonic_time() + TIME_AT_THE_END + TIME_FOR_LAST_ANSWERS;
        pusher_wake(pusher);
        g_thread_join(pusher->thread);
    }
    g_clear_pointer(&pusher->client, client_free);
    backlog_clear(&pusher->backlog);
    g_free(pusher);
}
