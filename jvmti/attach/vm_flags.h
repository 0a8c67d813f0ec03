/* Reads a JVM's -XX flags from outside, without disturbing it. */
#pragma once

#include "jvmti/attach/target.h"

enum flag_state {
    FLAG_UNKNOWN,
    FLAG_OFF,
    FLAG_ON,
};

/* From the JVM's memory, which takes the right to trace it. */
enum flag_state vm_flag_read(const struct target *target, const char *name);

/* -XX:+DisableAttachMechanism, from the best source that we may read. */
enum flag_state vm_attach_disabled(const struct target *target);
