#include "jvmti/agent/frames/parked.h"

#include <pthread.h>

#include "jvmti/agent/frames/return_barrier.h"
#include "jvmti/agent/publisher.h"

#define ENTRY_METHOD "jdk.internal.vm.Continuation.enterSpecial"
#define BARRIER "cont_returnBarrier"
#define PADDING_MAX 64

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uintptr_t last_of_thaw;
static struct span barrier;
static int32_t entry_size;
static bool is_done;

static void publish_stub(const char *group, const char *name, struct span code, uint32_t flags,
                         const struct buffer *rules) {
    struct perfmap_details details = {
        .size = sizeof details, .eh_frame = rules->bytes, .eh_frame_size = rules->size};
    struct perfmap_symbol symbol = {.group = group,
                                    .name = name,
                                    .code = (const void *)code.start,
                                    .size = code.end - code.start,
                                    .kind = PERFMAP_KIND_STUB,
                                    .flags = PERFMAP_UNWIND_FOR_TOOLS | flags,
                                    .details = &details};
    if (!rules->failed)
        publish(&symbol, 1);
}

static void publish_if_ready(void) {
    if (is_done || entry_size <= 0 || barrier.start - last_of_thaw - 1 >= PADDING_MAX)
        return;
    is_done = true;
    SCOPED_BUFFER parked = {0};
    return_barrier_describe_parked(barrier, entry_size, &parked);
    publish_stub(NULL, "[outer frames parked]", (struct span){last_of_thaw, barrier.start},
                 PERFMAP_NO_ADOPTED_PROBE, &parked);
    /* It was published before the size of the entry's frame was known. */
    SCOPED_BUFFER thawing = {0};
    if (return_barrier_describe(barrier, entry_size, &thawing))
        publish_stub("StubRoutines", BARRIER, barrier, 0, &thawing);
}

struct span parked_add_stub(const char *name, struct span code) {
    bool is_thaw = strcmp(name, "cont_thaw") == 0;
    if (!is_thaw && strcmp(name, BARRIER) != 0)
        return code;
    pthread_mutex_lock(&lock);
    if (is_thaw)
        last_of_thaw = --code.end;
    else
        barrier = code;
    publish_if_ready();
    pthread_mutex_unlock(&lock);
    return code;
}

void parked_add_method(const char *name, int32_t frame_size) {
    if (strncmp(name, ENTRY_METHOD, strlen(ENTRY_METHOD)) != 0)
        return;
    pthread_mutex_lock(&lock);
    entry_size = frame_size;
    publish_if_ready();
    pthread_mutex_unlock(&lock);
}

void parked_close(void) {
    last_of_thaw = 0;
    barrier = (struct span){0};
    entry_size = 0;
    is_done = false;
}
