#include "profile/symbols/thread_frames.h"

#include <string.h>
#include <stubscope/perfmap.h>

#include "profile/code/follow.h"
#include "profile/process/threads.h"

#define NEAR_NS 1000000
#define FAR_NS 60000000000

/* A thread runs before it is first named, and after its name is retired. */
static const struct code_symbol *nearest_name(const struct code_table *names, uint64_t id,
                                              uint64_t time) {
    const struct code_symbol *exact = code_table_find(names, id, time);
    if (exact || !code_table_ever_had(names, id))
        return exact;
    for (uint64_t distance = NEAR_NS; distance < FAR_NS; distance *= 2) {
        struct time_range range = {time - MIN(time, distance), time + distance};
        struct code_candidates found = code_table_live_during(names, id, range);
        if (found.first)
            return found.rival ? NULL : found.first;
    }
    return NULL;
}

/* From one of the process's journals, or NULL. */
static const char *published_name(struct threads *threads, const struct process_code *code,
                                  pid_t tid, uint64_t time) {
    for (guint i = code->sources->len; i-- > 0;) {
        struct code_source *source = process_code_source(code, i);
        if (!source->functions || source->inherited)
            continue;
        code_source_read(source);
        bool has_own_ids = source->reader->journal.header.pid != (uint32_t)code->pid;
        uint64_t id = PERFMAP_THREAD_ID(has_own_ids ? threads_inner_id(threads, tid, time) : tid);
        if (!code_source_is_timed(source)) {
            struct code_candidates all = code_table_live_during(source->functions, id, ALL_TIME);
            if (all.first && !all.rival)
                return all.first->symbol;
            continue;
        }
        const struct code_symbol *name = nearest_name(source->functions, id, time);
        if (name && threads_kept_name(threads, tid, name->symbol, name->span.since, time))
            return name->symbol;
    }
    return NULL;
}

/* HotSpot hides its own threads from agents. */
static const char *completed(const char *name) {
    static const char *const names[] = {"C1 CompilerThread",       "C2 CompilerThread",
                                        "VM Periodic Task Thread", "Monitor Deflation Thread",
                                        "ArchiveWorkerThread",     "Notification Thread"};
    for (size_t i = 0; strlen(name) == THREAD_NAME_SIZE - 1 && i < G_N_ELEMENTS(names); i++)
        if (g_str_has_prefix(names[i], name))
            return names[i];
    return name;
}

location_id locate_thread(struct profile *profile, const struct process_table *processes, pid_t pid,
                          pid_t tid, uint64_t time) {
    struct threads *threads = process_table_threads(processes);
    profile_name_process(profile, pid, threads_name_at(threads, pid, time));
    const struct recorded_process *process = process_table_find(processes, pid, time);
    const char *name = process ? published_name(threads, process->code, tid, time) : NULL;
    name = name ?: completed(threads_name_at(threads, tid, time) ?: "");
    char number[16];
    if (!*name) {
        g_snprintf(number, sizeof number, ":%d", tid);
        name = tid == 0 ? "swapper" : number;
    }
    return profile_add_named(profile, name, FRAME_THREAD);
}
