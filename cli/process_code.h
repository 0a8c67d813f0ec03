/* A process's code as its own files give it, with no daemon. */
#pragma once

#include "profile/published/journal_reader.h"
#include "profile/published/process_files.h"

typedef struct process_code {
    pid_t pid;
    struct code_table *table;
    GArray *files; /* of struct published_file */
    bool ended;
    bool timed; /* false for a perf map */
} ProcessCode;

/* Of a process that has ended, reads the journals that it left in this user's folder. */
struct process_code *process_code_read(pid_t pid, GError **error);
void process_code_free(struct process_code *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessCode, process_code_free)

/* False if the symbol is in no image. */
bool process_code_probe_point(const struct process_code *code, const struct code_symbol *symbol,
                              struct probe_point *point);

/* A path by which the caller reaches an image that the process maps, in whatever namespace, and
 * even if it was deleted. For g_free. */
char *process_image_path(pid_t pid, const struct journal_image *image, GError **error);
