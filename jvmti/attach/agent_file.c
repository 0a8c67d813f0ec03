#include "jvmti/attach/agent_file.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/installed.h"

static const char *const agent_copy_folders[] = {"/tmp", "/var/tmp", "/dev/shm", NULL};

char *jvm_agent_path(GError **error) {
    g_autoptr(GError) cause = NULL;
    char *path = installed_library(JVM_AGENT_NAME, &cause);
    if (!path)
        fail_with(error, ERROR_SYSTEM, "%s; it is built only where a JDK is installed",
                  cause->message);
    return path;
}

static bool sees_same_file(const struct target *target, const char *path, int our_fd) {
    SCOPED_FD their_fd = open_regular_file(target->root_fd, path, NULL, NULL);
    struct stat ours, theirs;
    return fstat(their_fd, &theirs) == 0 && fstat(our_fd, &ours) == 0 && same_file(&ours, &theirs);
}

/* False also on a noexec mount. */
static bool agent_file_copy(int agent_fd, int copy_fd) {
    struct statvfs mount;
    if (fstatvfs(copy_fd, &mount) != 0 || mount.f_flag & ST_NOEXEC)
        return false;
    off_t offset = 0;
    ssize_t count;
    while ((count = sendfile(copy_fd, agent_fd, &offset, G_MAXINT)) > 0)
        continue;
    return count == 0;
}

static bool copy_to(const struct target *target, const char *path, int agent_fd,
                    struct temp_file *copy) {
    return temp_file_create(copy, target, path) && agent_file_copy(agent_fd, copy->fd);
}

char *agent_file_provide(const struct target *target, const char *agent, int agent_fd,
                         struct temp_file *copy, GError **error) {
    if (agent_fd < 0 || sees_same_file(target, agent, agent_fd))
        return g_strdup(agent);
    /* Reusing an earlier copy's path makes dlopen return that copy, and map nothing new. */
    const char *loaded = target->loaded_agent;
    if (loaded && is_temp_file_path(loaded) && copy_to(target, loaded, agent_fd, copy))
        return g_strdup(loaded);
    for (const char *const *folder = agent_copy_folders; *folder; folder++) {
        g_autofree char *path = temp_file_path(*folder, JVM_AGENT_NAME);
        if (copy_to(target, path, agent_fd, copy))
            return g_steal_pointer(&path);
    }
    fail_with(error, ERROR_SYSTEM,
              "JVM %d cannot see %s, and none of its /tmp, /var/tmp and /dev/shm can hold an "
              "executable copy; mount the agent there at the same path",
              target->pid, agent);
    return NULL;
}
