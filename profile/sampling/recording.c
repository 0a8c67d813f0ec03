#include "profile/sampling/recording.h"

static void clear_event(gpointer event) {
    g_free((char *)((struct task_event *)event)->text);
}

struct recording *recording_new(void) {
    struct recording *recording = g_new(struct recording, 1);
    *recording = (struct recording){
        .first_time = UINT64_MAX,
        .events = g_array_new(FALSE, FALSE, sizeof(struct task_event)),
    };
    g_array_set_clear_func(recording->events, clear_event);
    return recording;
}

void recording_free(struct recording *recording) {
    g_array_unref(recording->events);
    g_free(recording);
}

static void add_event(struct recording *recording, struct task_event event) {
    event.text = g_strdup(event.text);
    if (recording->events_taken > 0)
        g_array_remove_range(recording->events, 0, recording->events_taken);
    recording->events_taken = 0;
    g_array_append_val(recording->events, event);
    recording->events_sorted = false;
}

void recording_add(struct recording *recording, const struct record *record) {
    if (record->type == RECORD_TASK)
        add_event(recording, record->task);
    if (record->type == RECORD_LOST)
        recording->lost += record->lost;
    if (record->type != RECORD_SAMPLE)
        return;
    recording->samples++;
    recording->first_time = MIN(recording->first_time, record->sample.time);
    recording->last_time = MAX(recording->last_time, record->sample.time);
}

static int by_time(gconstpointer left, gconstpointer right) {
    const struct task_event *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

struct task_event *recording_next_event(struct recording *recording, uint64_t until) {
    if (!recording->events_sorted)
        g_array_sort(recording->events, by_time); /* stable: equal times keep their order */
    recording->events_sorted = true;
    if (recording->events_taken == recording->events->len)
        return NULL;
    struct task_event *event =
        &g_array_index(recording->events, struct task_event, recording->events_taken);
    if (event->time > until)
        return NULL;
    recording->events_taken++;
    return event;
}

bool recording_has_exec_to_come(const struct recording *recording, pid_t pid) {
    for (guint i = recording->events_taken; i < recording->events->len; i++) {
        const struct task_event *event = &g_array_index(recording->events, struct task_event, i);
        if (event->type == TASK_EXEC && event->pid == pid)
            return true;
    }
    return false;
}
