#include "base/descriptors.h"

#include <unistd.h>

void close_if_open(int fd) {
    if (fd >= 0)
        close(fd);
}

void close_all(GArray *fds) {
    for (unsigned i = 0; i < fds->len; i++)
        close(g_array_index(fds, int, i));
    g_array_set_size(fds, 0);
}

struct rlimit raise_descriptor_limit(void) {
    struct rlimit old = {0};
    if (getrlimit(RLIMIT_NOFILE, &old) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){old.rlim_max, old.rlim_max});
    return old;
}

bool may_hold_descriptor(int fd, enum hold_priority priority) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (rlim_t)fd < limit.rlim_cur / 4 * (priority == HOLD_IF_ROOMY ? 2 : 3);
}

int hold_descriptor(int fd, enum hold_priority priority) {
    if (fd < 0 || may_hold_descriptor(fd, priority))
        return fd;
    close(fd);
    return -1;
}
