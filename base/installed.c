#include "base/installed.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"

char *installed_library(const char *name, GError **error) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *installed = g_build_filename(folder, INSTALLED_LIBRARIES, name, NULL);
    g_autofree char *built = g_build_filename(folder, "../lib", name, NULL);
    const char *path = access(installed, F_OK) != 0 && access(built, F_OK) == 0 ? built : installed;
    g_autofree char *plain = g_canonicalize_filename(path, NULL);
    if (access(plain, F_OK) == 0)
        return g_steal_pointer(&plain);
    fail_with(error, ERROR_SYSTEM, "%s is missing", plain);
    return NULL;
}

static bool others_may(const char *path, mode_t access) {
    struct stat status;
    if (stat(path, &status) != 0 || !(status.st_mode & access))
        return false;
    g_autofree char *folder = g_path_get_dirname(path);
    return strcmp(path, "/") == 0 || others_may(folder, S_IXOTH);
}

bool others_may_read(const char *path) {
    return others_may(path, S_IROTH);
}

static bool copy_into(const char *folder, const char *name) {
    g_autofree char *original = installed_library(name, NULL), *bytes = NULL;
    g_autofree char *copy = g_build_filename(folder, name, NULL);
    gsize size;
    return original && g_file_get_contents(original, &bytes, &size, NULL) &&
           g_file_set_contents_full(copy, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0644,
                                    NULL) &&
           chmod(copy, 0644) == 0 && others_may_read(copy);
}

char *public_copy_new(const char *const *names) {
    static const char *const places[] = {"/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        struct statvfs mount;
        g_autofree char *folder = g_build_filename(places[i], "stubscope-agent-XXXXXX", NULL);
        if (statvfs(places[i], &mount) != 0 || mount.f_flag & ST_NOEXEC || !g_mkdtemp(folder))
            continue;
        bool copied = chmod(folder, 0755) == 0;
        for (const char *const *name = names; copied && *name; name++)
            copied = copy_into(folder, *name);
        if (copied)
            return g_steal_pointer(&folder);
        public_copy_remove(g_steal_pointer(&folder));
    }
    return NULL;
}

void public_copy_remove(char *folder) {
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, entry, NULL);
        unlink(path);
    }
    rmdir(folder);
    g_free(folder);
}
