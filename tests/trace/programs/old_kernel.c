/* Preloaded, it refuses multi-uprobe links as Linux did before 6.6. It gives
 * KERNEL_RELEASE, if that is set, as the kernel's version. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "bpf/multi_uprobe.h"

#define ARGUMENTS 6

long syscall(long number, ...);

long syscall(long number, ...) {
    long words[ARGUMENTS];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < ARGUMENTS; i++)
        words[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_bpf && (int)words[0] == BPF_LINK_CREATE &&
        ((const union bpf_attr *)words[1])->link_create.attach_type == MULTI_UPROBE_ATTACH_TYPE) {
        errno = EINVAL;
        return -1;
    }
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

int uname(struct utsname *name) {
    int result = (int)syscall(SYS_uname, name);
    const char *release = getenv("KERNEL_RELEASE");
    if (release)
        snprintf(name->release, sizeof name->release, "%s", release);
    return result;
}
