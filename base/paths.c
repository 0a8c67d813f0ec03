#include "base/paths.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <stubscope/journal.h>
#include <unistd.h>

#include "base/mappings.h"
#include "base/text.h"

struct file_name mapped_file_name(const char *path) {
    if (g_str_has_suffix(path, ".dump") &&
        fnmatch("*/jit-+([0-9])-+([0-9]).dump", path, FNM_EXTMATCH) == 0)
        return (struct file_name){FILE_JITDUMP,
                                  .pid = (pid_t)strtol(strrchr(path, '-') + 1, NULL, 10)};
    return pm_file_name_parse(path);
}

pid_t pid_in_path(const char *path, enum file_kind kind) {
    struct file_name name = pm_file_name_parse(path);
    return name.kind == kind && !name.is_draft ? name.pid : 0;
}

char *file_path(const char *folder, struct file_name name) {
    return g_build_filename(folder, pm_file_name_format(name).text, NULL);
}

char *lasting_path(const char *mapped) {
    char *path = g_strdup(mapped);
    cut_suffix(path, DELETED_SUFFIX);
    if (pm_file_name_parse(path).is_draft)
        cut_suffix(path, PERFMAP_DRAFT_SUFFIX);
    return path;
}

char *published_folder(const char *chosen, bool *is_default) {
    chosen = chosen ?: g_getenv("STUBSCOPE_DIR");
    *is_default = !chosen || !*chosen;
    return *is_default ? g_strdup_printf(PERFMAP_DEFAULT_DIR_FORMAT, geteuid()) : g_strdup(chosen);
}
