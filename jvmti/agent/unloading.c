#include "jvmti/agent/unloading.h"

#include <pthread.h>
#include <stdlib.h>

#include "jvmti/agent/metadata.h"
#include "jvmti/agent/publisher.h"

#define SLOTS_LEAST 1024
#define SWEEP_LEAST 256

struct watched_class {
    jweak reference;
    uintptr_t redefined_klass;
    size_t method_count; /* of the addresses that are still its own */
    bool is_gone;
    struct watched_class *next;
};

struct slot {
    uint64_t method;
    struct watched_class *owner; /* NULL: it is never retired */
};

/* Never held across a call into the JVM, where a debugger may suspend the thread. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct slot *slots; /* with linear probing; a rebuild alone frees a slot */
static size_t slot_count, slots_used;
static struct watched_class *classes;
static size_t class_count, sweep_at = SWEEP_LEAST;

static struct slot *slot_for(uint64_t method) {
    size_t i = method * 0x9e3779b97f4a7c15U >> 32;
    while (slots[i & (slot_count - 1)].method && slots[i & (slot_count - 1)].method != method)
        i++;
    return &slots[i & (slot_count - 1)];
}

/* Leaves the table at most half full. */
static bool rebuild(void) {
    size_t owned = 0, old_count = slot_count, count = SLOTS_LEAST;
    for (size_t i = 0; i < old_count; i++)
        owned += slots[i].owner != NULL;
    while (count < 2 * owned)
        count *= 2;
    struct slot *old = slots, *table = calloc(count, sizeof *table);
    if (!table)
        return false;
    slots = table, slot_count = count, slots_used = owned;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].owner)
            *slot_for(old[i].method) = old[i];
    free(old);
    return true;
}

struct watched_class *unloading_watch(JNIEnv *jni, jclass class, uintptr_t redefined_klass) {
    struct watched_class *watched = calloc(1, sizeof *watched);
    if (!watched)
        return NULL;
    watched->redefined_klass = redefined_klass;
    watched->reference = (*jni)->NewWeakGlobalRef(jni, class);
    if (!watched->reference) {
        (*jni)->ExceptionClear(jni);
        free(watched);
        return NULL;
    }
    return watched;
}

static void assign(uint64_t method, struct watched_class *owner) {
    if (owner && slots_used >= slot_count / 4 * 3 && !rebuild())
        owner = NULL;
    struct slot *slot = slots ? slot_for(method) : NULL;
    if (!slot || (!slot->method && !owner))
        return;
    slots_used += !slot->method;
    if (slot->owner)
        slot->owner->method_count--;
    if (owner)
        owner->method_count++;
    *slot = (struct slot){method, owner};
}

void unloading_assign(struct watched_class *owner, const struct perfmap_function *functions,
                      size_t count) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < count; i++)
        assign(functions[i].id, owner);
    pthread_mutex_unlock(&lock);
}

static void retire_slot(struct slot *slot, uint64_t time_ns) {
    perfmap_retire_function(publisher_map(), slot->method, time_ns);
    slot->owner->method_count--;
    slot->owner = NULL;
}

void unloading_retire_replaced(uint64_t time_ns) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < slot_count; i++) {
        uintptr_t klass = slots[i].owner ? slots[i].owner->redefined_klass : 0;
        if (klass && metadata_holder_of(slots[i].method) != klass)
            retire_slot(&slots[i], time_ns);
    }
    pthread_mutex_unlock(&lock);
}

static void push(struct watched_class **list, struct watched_class *class) {
    class->next = *list;
    *list = class;
}

/* Returns the classes that no slot refers to any more, and watches the others again. A class that
 * was redefined is watched once for each version, until others have taken its addresses. */
static struct watched_class *retire_classes(struct watched_class *gone, struct watched_class *alive,
                                            uint64_t time_ns) {
    for (struct watched_class *class = gone; class; class = class->next)
        class->is_gone = true;
    for (size_t i = 0; i < slot_count; i++)
        if (slots[i].owner && slots[i].owner->is_gone)
            retire_slot(&slots[i], time_ns);
    for (struct watched_class *next; alive; alive = next) {
        next = alive->next;
        class_count += alive->method_count > 0;
        push(alive->method_count > 0 ? &classes : &gone, alive);
    }
    sweep_at = 2 * class_count + SWEEP_LEAST;
    return gone;
}

static void free_classes(JNIEnv *jni, struct watched_class *list) {
    for (struct watched_class *next; list; list = next) {
        next = list->next;
        (*jni)->DeleteWeakGlobalRef(jni, list->reference);
        free(list);
    }
}

void unloading_sweep(JNIEnv *jni, uint64_t time_ns) {
    pthread_mutex_lock(&lock);
    struct watched_class *list = classes, *gone = NULL, *alive = NULL, *next;
    classes = NULL, class_count = 0;
    pthread_mutex_unlock(&lock);
    for (; list; list = next) {
        next = list->next;
        push((*jni)->IsSameObject(jni, list->reference, NULL) ? &gone : &alive, list);
    }
    pthread_mutex_lock(&lock);
    gone = retire_classes(gone, alive, time_ns);
    pthread_mutex_unlock(&lock);
    free_classes(jni, gone);
}

void unloading_add(JNIEnv *jni, struct watched_class *class, uint64_t time_ns) {
    pthread_mutex_lock(&lock);
    push(&classes, class);
    bool is_due = ++class_count >= sweep_at;
    pthread_mutex_unlock(&lock);
    if (is_due)
        unloading_sweep(jni, time_ns);
}

void unloading_close(JNIEnv *jni) {
    free_classes(jni, classes);
    free(slots);
    classes = NULL, slots = NULL;
    slot_count = slots_used = class_count = 0;
    sweep_at = SWEEP_LEAST;
}
