/* What a JVM's files show of it. */
#pragma once

#include <stdbool.h>

/* False if `fd` is -1. */
bool libjvm_lacks_glibc(int fd);

/* Why a JVM with this libjvm.so must not be attached to. NULL if it may, or if `fd` is -1. One that
 * has an agent already may have any C library. */
const char *libjvm_misfit(int fd, bool has_agent);

/* A symbol version that the agent needs and this libc lacks, or NULL. */
char *missing_glibc_version(int libc_fd, int agent_fd);

/* What an option for the JVM must begin with: "" for `java`, and "-J" for a tool of the JDK. NULL
 * unless the program launches a JVM that is sure to start with the agent. */
const char *launcher_option_prefix(const char *program);
