/* What a JVM's files show of it. */
#pragma once

#include <stdbool.h>

/* Why a JVM with this libjvm.so must not be given the agent. NULL if it may, or if `fd` is -1. */
const char *libjvm_misfit(int fd);

/* Whether the program is the launcher of a JVM that is sure to start with the agent. */
bool launcher_takes_agent(const char *program);
