/* A folder of windows: whole pprof files whose names say their start and end, and sort by time, as
 * stubscope-20270101T140500.000Z-20270101T140600.000Z.pb.gz. Anything else in it is not ours. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define WINDOW_NAME_SIZE sizeof "stubscope-20270101T140500.000Z-20270101T140600.000Z.pb.gz"

struct window {
    char name[WINDOW_NAME_SIZE];
    uint64_t start; /* nanoseconds since 1970, in whole milliseconds */
    uint64_t end;   /* the first moment after it */
    uint64_t size;
    uid_t owner;
};

/* Sets the name and the times, which it rounds down. */
struct window window_between(uint64_t start, uint64_t end);

/* Of struct window, in the order of their names. The writer may remove any at any time. */
GArray *list_windows(const char *folder, GError **error);

/* The window's pprof, unpacked. ERROR_MALFORMED says that it is damaged, and G_FILE_ERROR_NOENT
 * that it is gone. */
GBytes *unpack_window(const char *folder, const struct window *window, GError **error);
