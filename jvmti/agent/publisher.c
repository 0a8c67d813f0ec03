#include "jvmti/agent/publisher.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "jvmti/agent/history.h"
#include "jvmti/agent/load_time.h"
#include "jvmti/agent/messages.h"
#include "perfmap/base/clock.h"
#include "perfmap/base/vector.h"
#include "perfmap/discard.h"

#define NAME_COMPARED 256

static struct perfmap *map;
static atomic_int last_error;
static uint32_t common_flags;
static char first_dir[PATH_MAX]; /* as the first load was given it; "" for the default */

bool publisher_is_new_error(int error) {
    return atomic_exchange(&last_error, error) != error;
}

static void log_diagnostic(void *context, const struct perfmap_diagnostic *diagnostic) {
    (void)context;
    if (publisher_is_new_error(diagnostic->error))
        log_message("%s", diagnostic->message);
}

static void remember_dir(const struct agent_options *options) {
    const char *dir = *options->dir ? options->dir : secure_getenv("STUBSCOPE_DIR");
    snprintf(first_dir, sizeof first_dir, "%s", dir ?: "");
}

static void warn_if_dir_is_ignored(const struct agent_options *options) {
    if (*options->dir && strcmp(options->dir, first_dir) != 0)
        log_message(
            "the folder %s is not used: the agent was already loaded, and its files stay in %s",
            options->dir, *first_dir ? first_dir : "the default folder");
}

bool publisher_open(const struct agent_options *options) {
    const struct perfmap_options settings = {
        .size = sizeof settings,
        .sinks = options->sinks,
        .dir = *options->dir ? options->dir : NULL,
        .diagnostic = log_diagnostic,
    };
    last_error = 0;
    struct perfmap *handle;
    int error = perfmap_open(&settings, &handle);
    if (error) {
        if (!last_error)
            log_message("cannot start publishing: %s", strerror(-error));
        return false;
    }
    if (map) {
        perfmap_close(handle);
        warn_if_dir_is_ignored(options);
    } else {
        /* A recording lists the instructions, and a jitdump would double the system calls. */
        common_flags = options->temporary ? PERFMAP_JOURNAL_INSTRUCTIONS : 0;
        map = handle;
        remember_dir(options);
        load_time_begin(monotonic_ns());
    }
    return true;
}

typedef VECTOR(const void *) code_list;

static void list_code(void *list, const struct perfmap_event *event) {
    VECTOR_APPEND(*(code_list *)list, event->symbol.code);
}

/* A reader that has the files open must not go on using names that nobody keeps true. */
void publisher_close(void) {
    code_list live = {0};
    perfmap_replay(map, list_code, &live);
    perfmap_retire_batch(map, live.items, live.count, 0);
    free(live.items);
    pm_discard(map);
    map = NULL;
}

struct perfmap *publisher_map(void) {
    return map;
}

static bool find_live(uintptr_t address, struct span *code, char *name, size_t name_size) {
    struct perfmap_range range;
    if (perfmap_lookup(map, (const void *)address, &range, name, name_size) != 0)
        return false;
    *code = (struct span){(uintptr_t)range.code, (uintptr_t)range.code + range.size};
    return true;
}

bool is_published(struct span code, const char *name) {
    struct span live;
    char live_name[NAME_COMPARED];
    return find_live(code.start, &live, live_name, sizeof live_name) && live.start == code.start &&
           live.end == code.end && strncmp(name, live_name, sizeof live_name - 1) == 0;
}

void publish(struct perfmap_symbol *symbols, size_t count) {
    uint64_t now = monotonic_ns();
    for (size_t i = 0; i < count; i++) {
        uintptr_t start = (uintptr_t)symbols[i].code;
        struct span code = {start, start + symbols[i].size};
        /* Blobs other than methods are freed without an event. */
        struct span replaced;
        if (find_live(code.start, &replaced, NULL, 0) ||
            find_live(code.end - 1, &replaced, NULL, 0))
            load_time_record_free(replaced, now);
        symbols[i].flags |= common_flags;
        symbols[i].time_ns = history_of_code() ?: load_time_estimate(code, now);
    }
    /* If the details exceed the library's limits, publish the name without them. */
    if (perfmap_publish_batch(map, symbols, count) != 0 && count == 1 && symbols->details) {
        symbols->details = NULL;
        perfmap_publish_batch(map, symbols, count);
    }
}

void retire(const void *code) {
    struct span live;
    if (find_live((uintptr_t)code, &live, NULL, 0) && perfmap_retire(map, code) == 0)
        load_time_record_free(live, monotonic_ns());
}
