#include "jvmti/agent/history.h"

#include <unistd.h>

#include "jvmti/agent/code_heap.h"
#include "perfmap/base/clock.h"
#include "perfmap/files/process.h"

/* A method that is being installed may look old for a moment. */
#define SEARCHES 3

static _Thread_local uint64_t started_ns;
static struct vm_field heap, collections, traversal_mark;
static bool may_have_swept;

/* Never 0. It is early by the time that the machine has been suspended since. */
static uint64_t start_of_process(void) {
    struct perfmap_journal_header self = {0};
    pm_process_describe(&self);
    uint64_t tick_ns = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);
    uint64_t now = monotonic_ns(), age = clock_ns(CLOCK_BOOTTIME) - self.start_ticks * tick_ns;
    return age < now ? now - age : 1;
}

/* A method's hotness follows its traversal mark, and is not in the tables. It starts at twice the
 * code cache's megabytes, and each pass takes one from every method that is not running. */
static bool is_swept_twice(const struct blob *blob, void *initial) {
    struct vm_field hotness = {traversal_mark.offset + traversal_mark.width, sizeof(uint32_t)};
    return blob_is_method(blob) &&
           *(uint32_t *)initial - (uint32_t)vm_read(blob->object, hotness) > 1;
}

static bool sweeper_may_have_freed(void) {
    if (!vm_find_field("nmethod", "_stack_traversal_mark", &traversal_mark)) {
        unsigned version = vm_major_version();
        return version < 20; /* JDK 8 counts as 25, but has the field */
    }
    if (!code_heap_is_known() || !vm_flag_is_on("UseCodeCacheFlushing"))
        return true;
    uint32_t initial = (vm_flag_number("ReservedCodeCacheSize") >> 20) * 2;
    for (int i = 0; i < SEARCHES; i++)
        if (!code_heap_any(is_swept_twice, &initial))
            return false;
    return true;
}

void history_begin(uint64_t loaded_ns) {
    /* Not every version of Shenandoah counts its collections. */
    if (vm_flag_is_on("UseShenandoahGC") || !vm_find_field("Universe", "_collectedHeap", &heap) ||
        !vm_find_field("CollectedHeap", "_total_collections", &collections))
        return;
    started_ns = loaded_ns ?: start_of_process();
    may_have_swept = !history_of_classes() || sweeper_may_have_freed();
}

void history_end(void) {
    started_ns = 0;
}

uint64_t history_of_classes(void) {
    return started_ns && vm_read(vm_read(0, heap), collections) == 0 ? started_ns : 0;
}

uint64_t history_of_code(void) {
    return started_ns && !may_have_swept ? history_of_classes() : 0;
}
