/*
 * Recordings and traces share a JVM's agent. Each holds a lease, and the last to end one detaches
 * the agent, unless the user has loaded it too. A lease is a shared lock on a folder of the JVM's
 * in /proc, so it ends with its holder, and other users cannot take one.
 */
#pragma once

#include "jvmti/attach/attach.h"

/* Take it before looking for the agent or attaching it. Waits for a detach that is under way. */
struct jvm_lease *jvm_lease_take(pid_t pid);

enum lease_end {
    LEASE_RELEASED,
    LEASE_JVM_ENDED, /* so the agent could not remove its files */
    LEASE_FAILED,    /* with an error that says what to do */
};

/* Frees it. */
enum lease_end jvm_lease_end(struct jvm_lease *lease, GError **error);

/* Stops the agent, whoever loaded it. Refuses while somebody holds a lease. */
bool jvm_detach(pid_t pid, GError **error);
