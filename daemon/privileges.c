#include "daemon/privileges.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

bool drop_capabilities(void) {
    /* Narrowing the bounding set itself takes a capability. With no_new_privs, it is unused. */
    for (unsigned long capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;)
        capability++;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_capset, &header, none) == 0;
}

bool act_as_user(uid_t user, gid_t group) {
    if (user != geteuid() && (setgroups(0, NULL) < 0 || setegid(group) < 0 || seteuid(user) < 0))
        return false;
    return drop_capabilities();
}
