#include "profile/formats/perf_data/perf_file.h"

#include <inttypes.h>

#define KERNEL_MAPPING "[kernel.kallsyms]"

static void event_free(gpointer data) {
    struct perf_file_event *event = data;
    g_free(event->name);
    g_free(event);
}

struct perf_file *perf_file_new(struct perf_input *input, const char *name) {
    struct perf_file *file = g_new0(struct perf_file, 1);
    file->input = input;
    file->name = name;
    file->events = g_ptr_array_new_with_free_func(event_free);
    file->event_by_id = g_hash_table_new(NULL, NULL);
    file->recording = recording_new();
    file->deferred_chains = deferred_chains_new();
    file->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return file;
}

void perf_file_free(struct perf_file *file) {
    g_ptr_array_unref(file->events);
    g_hash_table_unref(file->event_by_id);
    recording_free(file->recording);
    deferred_chains_free(file->deferred_chains);
    perf_input_free(file->input);
    g_hash_table_unref(file->build_ids);
    g_free(file->damage);
    g_strfreev(file->arguments);
    g_free(file->kernel_symbol);
    g_free(file);
}

void perf_file_damaged_in(struct perf_file *file, const char *name, uint64_t place,
                          const char *problem) {
    if (!file->damage)
        file->damage = g_strdup_printf("%s: byte %" PRIu64 ": %s", name, place, problem);
}

void perf_file_damaged(struct perf_file *file, uint64_t place, const char *problem) {
    perf_file_damaged_in(file, file->name, place, problem);
}

/* The kernel's mapping is named for one of its symbols, and has that one's address as offset. */
static void note_kernel(struct perf_file *file, const struct task_event *event) {
    if (event->type != TASK_MAP || !g_str_has_prefix(event->text, KERNEL_MAPPING))
        return;
    g_free(file->kernel_symbol);
    file->kernel_symbol = g_strdup(event->text + strlen(KERNEL_MAPPING));
    file->kernel_symbol_address = event->map.offset;
    if (event->map.build_id.size)
        file->kernel_build_id = event->map.build_id;
}

void perf_file_add(struct perf_file *file, struct perf_file_event *event,
                   const struct record *record) {
    event->samples += record->type == RECORD_SAMPLE;
    if (record->type == RECORD_TASK && record->task.pid == -1)
        note_kernel(file, &record->task);
    recording_add(file->recording, record);
}
