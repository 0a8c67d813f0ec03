/* Whose work a sample is, and which pool a thread belongs to. */
#pragma once

#include "profile/model/profile.h"

enum thread_role {
    ROLE_APPLICATION,
    ROLE_COMPILER,
    ROLE_COLLECTOR,
    ROLE_RUNTIME, /* its other work */
};
#define THREAD_ROLES (ROLE_RUNTIME + 1)

const char *thread_role_name(enum thread_role role);

/* The role of each stack, by id, for g_free. Its frames count as well as its thread, since V8
 * compiles and collects on any thread. */
enum thread_role *roles_of_stacks(const struct profile *profile);

/* The function at the root of each stack, by id, or -1 where that is no thread. For g_free. */
int32_t *threads_of_stacks(const struct profile *profile);

/* "http-nio-8080-exec-7" gives "http-nio-8080-exec-*". A name without a number is its own pool.
 * For g_free. */
char *thread_pool_name(const char *thread);
