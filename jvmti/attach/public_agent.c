#include "jvmti/attach/public_agent.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "jvmti/attach/agent_file.h"

static bool others_may(const char *path, mode_t access) {
    struct stat status;
    if (stat(path, &status) != 0 || !(status.st_mode & access))
        return false;
    g_autofree char *folder = g_path_get_dirname(path);
    return strcmp(path, "/") == 0 || others_may(folder, S_IXOTH);
}

char *jvm_agent_copy_if_private(void) {
    g_autofree char *agent = jvm_agent_path(NULL);
    if (!agent || others_may(agent, S_IROTH))
        return NULL;
    SCOPED_FD agent_fd = open(agent, O_RDONLY | O_CLOEXEC);
    for (const char *const *folder = agent_copy_folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, "XXXXXX-" JVM_AGENT_NAME, NULL);
        SCOPED_FD fd = g_mkstemp_full(path, O_WRONLY | O_CLOEXEC, 0600);
        if (fd < 0)
            continue;
        if (agent_file_copy(agent_fd, fd) && fchmod(fd, 0644) == 0 && others_may(path, S_IROTH))
            return g_steal_pointer(&path);
        unlink(path);
    }
    return NULL;
}
