/* What a JVM's files show of it. */
#pragma once

/* Why a JVM with this libjvm.so must not be given the agent. NULL if it may, or if `fd` is -1. */
const char *libjvm_misfit(int fd);

/* A symbol version that the agent needs and this libc lacks, or NULL. */
char *missing_glibc_version(int libc_fd, int agent_fd);

/* What an option for the JVM must begin with: "" for `java`, and "-J" for a tool of the JDK. NULL
 * unless the program launches a JVM that is sure to start with the agent. */
const char *launcher_option_prefix(const char *program);
