#include "jvmti/agent/stack_pages.h"

#include <pthread.h>

#include "jvmti/agent/vm_structs.h"

#define SMALLEST_PAGE 4096
#define SAMPLED_MAX 65536

void stack_pages_touch(void) {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    void *low = NULL;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    struct span stack = {(uintptr_t)low, (uintptr_t)low + size};
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    for (uintptr_t at = here; span_holds(stack, at) && at - here < SAMPLED_MAX; at += SMALLEST_PAGE)
        (void)*(const volatile char *)at;
}
