#include "tests/symbolizer/questions.h"

#include <ftw.h>
#include <stdio.h>

#include "profile/published/process.h"

void map_process(struct symbolizer *symbolizer, pid_t pid, uint64_t time) {
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    for (unsigned i = 0; i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        if (mapping->executable)
            symbolizer_mmap(symbolizer,
                            &(struct mapping_event){.pid = pid,
                                                    .time = time,
                                                    .start = mapping->start,
                                                    .length = mapping->end - mapping->start,
                                                    .offset = mapping->offset,
                                                    .path = mapping->path,
                                                    .inode = mapping->inode});
    }
}

const char *spelled(const struct location *location) {
    static char text[1024];
    *text = '\0';
    for (size_t i = location->frame_count; i-- > 0;) {
        g_strlcat(text, location->frames[i].name, sizeof text);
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
