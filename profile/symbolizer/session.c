#include "profile/symbolizer/session.h"

#include "base/clock.h"

#define WARNINGS_MAX 20

void session_init(struct session *session, const struct symbolizer_options *options) {
    *session = (struct session){
        .options = *options,
        .locations = locations_new(),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    session->options.symfs = locations_keep(session->locations, options->symfs);
    session->options.kernel_symbol = locations_keep(session->locations, options->kernel_symbol);
    if (options->live)
        session->options.realtime_lead = g_get_real_time() * 1000 - (int64_t)clock_now_ns();
    keeper_init(&session->keeper);
}

void session_clear(struct session *session) {
    keeper_clear(&session->keeper);
    locations_free(session->locations);
    g_ptr_array_unref(session->warnings);
}

void session_warn(struct session *session, const char *format, ...) {
    if (session->warnings->len >= WARNINGS_MAX)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(session->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static int64_t microseconds(int64_t seconds) {
    return CLAMP(seconds, 0, INT64_MAX / 2 / G_USEC_PER_SEC) * G_USEC_PER_SEC;
}

static int64_t by_lead(const struct session *session, uint64_t time) {
    return (int64_t)(time / 1000) + session->options.realtime_lead / 1000;
}

int64_t session_earliest(const struct session *session, uint64_t time) {
    if (!time)
        return 0;
    return session->options.live ? by_lead(session, time) : microseconds(session->options.began);
}

int64_t session_latest(const struct session *session, uint64_t time) {
    if (time && session->options.realtime_lead)
        return by_lead(session, time);
    if (session->options.live || !session->options.ended)
        return g_get_real_time();
    return microseconds(session->options.ended);
}
