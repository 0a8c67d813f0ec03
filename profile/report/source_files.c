#include "profile/report/source_files.h"

struct source_files {
    const struct profile *profile;
};

struct source_files *source_files_new(const struct profile *profile) {
    return g_memdup2(&(struct source_files){profile}, sizeof(struct source_files));
}

void source_files_free(struct source_files *files) {
    g_free(files);
}

char *source_files_line(struct source_files *files G_GNUC_UNUSED,
                        const struct location *location G_GNUC_UNUSED,
                        const struct frame *frame G_GNUC_UNUSED) {
    return NULL;
}
