/* `record --every`: cuts a session into windows, and saves, pushes and counts each. */
#pragma once

#include "profile/push/pusher.h"
#include "profile/session.h"
#include "profile/windows/store.h"

struct window_options {
    uint64_t every_ns;
    const char *folder;
    struct store_limits limits;
    char *metrics; /* a text file for Prometheus, or NULL */
    struct push_options push;
};

typedef struct windowing Windowing;

/* Takes the folder. */
struct windowing *windowing_new(const struct window_options *options, GError **error);
/* After the session, which still refers to the last window. */
void windowing_free(struct windowing *windowing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Windowing, windowing_free)

/* The open window. */
struct profile *windowing_profile(const struct windowing *windowing);

/* Call it once sampling has begun. */
void windowing_begin(struct windowing *windowing, bool runs_command);

/* Call it before each session_poll. Ends the open window if that is due. A failure to save it is
 * reported, and sampling goes on. Returns the milliseconds until the next is due. */
int windowing_poll(struct windowing *windowing, struct session *session);

/* After session_stop: ends the last window, and prints a summary. */
bool windowing_finish(struct windowing *windowing, struct session *session, GError **error);
