/*
 * Connects to a JVM's attach listener, and starts the listener if need be.
 *
 * A JVM takes SIGQUIT as a request to listen only if it does not listen yet, and finds a trigger
 * file of its own user when it handles the signal. Otherwise it prints its threads. So the
 * trigger file stands for a signal that is under way: whoever creates it sends one signal, nobody
 * sends another while it exists, and it stays until the JVM listens.
 */
#pragma once

#include "jvmti/attach/target.h"

/* A non-blocking connection for one request, or -1. Call it as the JVM's user and group. */
int listener_connect(const struct target *target, GError **error);
