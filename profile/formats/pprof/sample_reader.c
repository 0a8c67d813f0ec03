#include "profile/formats/pprof/sample_reader.h"

#include <string.h>

#include "profile/formats/text/lines.h"

/* One level of a stack, from the root. */
struct level {
    uint64_t location; /* in the file */
    stack_id stack;
    bool is_incomplete;
};

struct sample_reader sample_reader_new(struct pprof_tables *tables) {
    return (struct sample_reader){tables, g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                                  .levels = g_array_new(FALSE, FALSE, sizeof(struct level))};
}

void sample_reader_clear(struct sample_reader *reader) {
    g_array_unref(reader->numbers);
    g_array_unref(reader->levels);
}

static enum frame_kind kind_at(const struct profile *profile, location_id location) {
    return profile_function(profile, profile_location(profile, location)->frames->function)->kind;
}

const char *pprof_read_labels(struct sample_reader *reader, struct wire message,
                              struct profile_sample *sample) {
    static const char *const thread_keys[] = {LABEL_THREAD, "thread name", "thread_name", NULL};
    struct pprof_tables *tables = reader->tables;
    struct process_labels labels = {0};
    const char *thread = NULL;
    for (struct wire_field label; wire_find_field(&message, SAMPLE_LABEL, &label);) {
        const char *key = pprof_text(tables, label.bytes, LABEL_KEY) ?: "";
        if (strcmp(key, LABEL_PID) == 0)
            sample->pid = (pid_t)wire_number(label.bytes, LABEL_NUM);
        else if (strcmp(key, LABEL_TID) == 0)
            sample->tid = (pid_t)wire_number(label.bytes, LABEL_NUM);
        else if (strcmp(key, LABEL_STATE) == 0)
            sample->is_waiting =
                !g_strcmp0(pprof_text(tables, label.bytes, LABEL_STR), STATE_WAITING);
        else if (strcmp(key, LABEL_PROCESS) == 0)
            labels.name = pprof_text(tables, label.bytes, LABEL_STR);
        else if (strcmp(key, LABEL_UNIT) == 0)
            labels.unit = pprof_text(tables, label.bytes, LABEL_STR);
        else if (strcmp(key, LABEL_CONTAINER) == 0)
            labels.container = pprof_text(tables, label.bytes, LABEL_STR);
        else if (g_strv_contains(thread_keys, key))
            thread = pprof_text(tables, label.bytes, LABEL_STR);
    }
    if (memcmp(&labels, &reader->labels, sizeof labels) != 0)
        reader->labels_id = profile_add_labels(tables->profile, reader->labels = labels);
    sample->labels = reader->labels_id;
    return thread;
}

/* From the locations' ids, which are in `numbers` with the root last. */
static struct level read_stack(struct sample_reader *reader, const char *thread) {
    struct profile *profile = reader->tables->profile;
    guint depth = reader->numbers->len;
    guint shared = thread == reader->thread ? MIN(depth, reader->levels->len) : 0;
    reader->thread = thread;
    g_array_set_size(reader->levels, depth);
    struct level caller = {0};
    for (guint i = 0; i < depth; i++) {
        struct level *level = &g_array_index(reader->levels, struct level, i);
        uint64_t id = g_array_index(reader->numbers, uint64_t, depth - 1 - i);
        if (i >= shared || level->location != id) {
            shared = 0;
            location_id location = pprof_location(reader->tables, id);
            if (i == 0 && thread && kind_at(profile, location) != FRAME_THREAD)
                caller.stack = profile_push(profile, EMPTY_STACK,
                                            profile_add_named(profile, thread, FRAME_THREAD));
            *level = (struct level){id, profile_push(profile, caller.stack, location),
                                    caller.is_incomplete ||
                                        (i < 2 && kind_at(profile, location) == FRAME_INCOMPLETE)};
        }
        caller = *level;
    }
    return caller;
}

bool pprof_read_sample(struct sample_reader *reader, struct wire message,
                       struct profile_sample *sample) {
    if (!wire_numbers(message, SAMPLE_LOCATION_ID, reader->numbers, MAX_STACK_DEPTH))
        return false;
    sample->unnamed_function =
        (uint8_t)pprof_choice(reader->tables, message, SAMPLE_UNNAMED_FUNCTION, CAUSE_COUNT);
    struct level top = read_stack(reader, pprof_read_labels(reader, message, sample));
    sample->stack = top.stack;
    sample->is_incomplete = top.is_incomplete;
    return true;
}
