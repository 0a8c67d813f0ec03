/* GLib has no hook for a failed allocation, and aborts in several places without its log. So the
 * allocator's entry points are wrapped, for every library in the program. */
#include "base/out_of_memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <glib.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/notice.h"

/* Address space for the clean-up. It is never touched, so it takes no memory. */
#define RESERVE_BYTES ((size_t)4 << 20)
/* Such a request may come of bad input, which its caller can refuse in better words. */
#define HUGE_BYTES ((size_t)64 << 20)

/* Weak, to give way to a sanitizer's. */
#define WRAPPER __attribute__((weak, visibility("default")))
/* The function that would have been called: libc's, or that of a preloaded allocator. */
#define NEXT(function)                                                  \
    ({                                                                  \
        static __typeof__(function) *_Atomic next;                      \
        if (!next)                                                      \
            next = (__typeof__(function) *)dlsym(RTLD_NEXT, #function); \
        atomic_load(&next);                                             \
    })

static void *reserve;
static atomic_bool reserve_spent;
static _Thread_local bool cleaning_up;
static void (*program_clean_up)(void);

static void spend_reserve(void) {
    if (!atomic_exchange(&reserve_spent, true) && reserve)
        munmap(reserve, RESERVE_BYTES);
}

G_NORETURN static void exit_out_of_memory(void) {
    static atomic_bool exiting;
    if (cleaning_up)
        _exit(EXIT_FAILURE);
    while (atomic_exchange(&exiting, true))
        pause(); /* another thread is at it */
    cleaning_up = true;
    spend_reserve();
    fprintf(stderr, "%s: out of memory; free some, or raise the limit (ulimit -v, ulimit -d)\n",
            program_name);
    if (program_clean_up)
        program_clean_up();
    _exit(EXIT_FAILURE);
}

static void *checked(void *block, size_t size) {
    if ((!block && size > 0 && size < HUGE_BYTES) || (reserve_spent && !cleaning_up))
        exit_out_of_memory();
    return block;
}

WRAPPER void *malloc(size_t size) {
    return checked(NEXT(malloc)(size), size);
}

WRAPPER void *calloc(size_t nmemb, size_t size) {
    return checked(NEXT(calloc)(nmemb, size), nmemb * size);
}

WRAPPER void *realloc(void *ptr, size_t size) {
    return checked(NEXT(realloc)(ptr, size), size);
}

/* GSlice calls this under a lock that the clean-up needs, so the exit waits for the next malloc. */
WRAPPER int posix_memalign(void **memptr, size_t alignment, size_t size) {
    int result = NEXT(posix_memalign)(memptr, alignment, size);
    if (result != ENOMEM)
        return result;
    spend_reserve();
    if (NEXT(posix_memalign)(memptr, alignment, size) != 0)
        exit_out_of_memory();
    return 0;
}

/* GLib reports a huge request that failed, or a thread without a stack, as a fatal error. */
static void log_message(const char *domain, GLogLevelFlags level, const char *message,
                        gpointer data) {
    if (!(level & G_LOG_LEVEL_ERROR)) {
        g_log_default_handler(domain, level, message, data);
        return;
    }
    if (strstr(message, "allocat") || strstr(message, "out of memory"))
        exit_out_of_memory();
    notice("%s", message);
    if (program_clean_up)
        program_clean_up();
    _exit(EXIT_FAILURE);
}

void handle_out_of_memory(const char *program) {
    program_name = program;
    g_log_set_default_handler(log_message, NULL);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1); /* a thread's own arena takes 64 MiB of it */
    reserve = mmap(NULL, RESERVE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (reserve == MAP_FAILED)
        exit_out_of_memory();
}

void on_out_of_memory(void (*clean_up)(void)) {
    program_clean_up = clean_up;
}
