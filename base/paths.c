#include "base/paths.h"

#include <string.h>
#include <stubscope/journal.h>
#include <unistd.h>

#include "base/mappings.h"

pid_t pid_in_path(const char *path, enum file_kind kind) {
    struct file_name name = pm_file_name_parse(path);
    return name.kind == kind && !name.is_draft ? name.pid : 0;
}

char *file_path(const char *folder, struct file_name name) {
    return g_build_filename(folder, pm_file_name_format(name).text, NULL);
}

char *lasting_path(const char *mapped) {
    char *path = g_strdup(mapped);
    if (g_str_has_suffix(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    if (pm_file_name_parse(path).is_draft)
        path[strlen(path) - strlen(PERFMAP_DRAFT_SUFFIX)] = '\0';
    return path;
}

char *published_folder(const char *chosen, bool *is_default) {
    chosen = chosen ?: g_getenv("STUBSCOPE_DIR");
    *is_default = !chosen || !*chosen;
    return *is_default ? g_strdup_printf(PERFMAP_DEFAULT_DIR_FORMAT, geteuid()) : g_strdup(chosen);
}
