/* For LD_PRELOAD: the date is an hour earlier once the file "step" exists. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp) {
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    if (clock_id == CLOCK_REALTIME && access("step", F_OK) == 0)
        tp->tv_sec -= 3600;
    return result;
}
