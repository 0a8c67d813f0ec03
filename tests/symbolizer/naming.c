#include "tests/symbolizer/naming.h"

#include <ftw.h>
#include <stdio.h>

#include "base/process.h"

struct naming *naming_new(struct recording_info recording) {
    struct naming *naming = g_new(struct naming, 1);
    naming->processes = process_table_new(&recording);
    naming->symbolizer = symbolizer_new(naming->processes);
    naming->profile = profile_new();
    symbolizer_begin(naming->symbolizer, naming->profile, NAME_NOW);
    return naming;
}

void naming_free(struct naming *naming) {
    symbolizer_free(naming->symbolizer);
    process_table_free(naming->processes);
    profile_free(naming->profile);
    g_free(naming);
}

void apply_map(struct naming *naming, pid_t pid, uint64_t time, uint64_t start, const char *path) {
    process_table_apply(naming->processes, &(struct task_event){TASK_MAP, pid, pid, time, path,
                                                                .map = {start, .length = 0x1000}});
}

void apply_fork(struct naming *naming, pid_t parent, pid_t child, uint64_t time) {
    process_table_apply(naming->processes, &(struct task_event){TASK_FORK, child, child, time,
                                                                .parent = {parent, parent}});
}

void apply_event(struct naming *naming, enum task_event_type type, pid_t pid, uint64_t time) {
    process_table_apply(naming->processes,
                        &(struct task_event){type, pid, pid, time, .text = "name"});
}

void map_process(struct naming *naming, pid_t pid, uint64_t time) {
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    for (unsigned i = 0; i < mappings->len; i++) {
        const struct process_mapping *each = &g_array_index(mappings, struct process_mapping, i);
        struct task_event event = {
            TASK_MAP,
            pid,
            pid,
            time,
            each->path,
            .map = {each->start, each->end - each->start, each->offset, .inode = each->inode}};
        if (each->executable)
            process_table_apply(naming->processes, &event);
    }
}

const struct location *locate(struct naming *naming, pid_t pid, uint64_t time, uint64_t address) {
    struct recorded_process *process = process_table_find(naming->processes, pid, time);
    location_id location = symbolizer_locate(naming->symbolizer, process, time, address);
    return location == LOCATION_PENDING ? NULL : profile_location(naming->profile, location);
}

const struct location *locate_kernel(struct naming *naming, uint64_t address) {
    return profile_location(naming->profile, symbolizer_locate_kernel(naming->symbolizer, address));
}

enum frame_kind kind_of(const struct naming *naming, const struct frame *frame) {
    return profile_function(naming->profile, frame->function)->kind;
}

const char *spelled(const struct naming *naming, const struct location *location) {
    static char text[1024];
    assert_non_null(location);
    *text = '\0';
    for (size_t i = location->frame_count; i-- > 0;) {
        g_strlcat(text, profile_function(naming->profile, location->frames[i].function)->name,
                  sizeof text);
        g_strlcat(text, i ? " > " : "", sizeof text);
    }
    return text;
}

int make_folder(void **state) {
    *state = g_mkdtemp(g_strdup("/var/tmp/stubscope-test-XXXXXX"));
    return *state ? 0 : -1;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place) {
    return remove(path);
}

int remove_folder(void **state) {
    g_autofree char *folder = *state;
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
