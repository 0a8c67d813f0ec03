/* Usage: clocks-enter MONOTONIC BOOTTIME COMMAND...
 * Like unshare -T, but with nanoseconds, and the command keeps the pid on every kernel. */
#include <fcntl.h>
#include <unistd.h>

#include "tests/clocks/programs/time_namespace.h"

int main(int argc, char **argv) {
    if (argc > 3 && make_time_namespace(argv[1], argv[2]) &&
        setns(open("/proc/self/ns/time_for_children", O_RDONLY | O_CLOEXEC), CLONE_NEWTIME) == 0)
        execvp(argv[3], argv + 3);
    perror("clocks-enter");
    return 1;
}
