#include "jvmti/agent/tracing/loaded_classes.h"

#include <stdio.h>

#include "jvmti/agent/tracing/helpers.h"
#include "jvmti/agent/tracing/hot_swaps.h"
#include "jvmti/agent/tracing/refusals.h"
#include "jvmti/agent/tracing/rewriting.h"
#include "perfmap/base/vector.h"

static void free_members(struct class_member *members, size_t count) {
    for (size_t i = 0; i < count; i++) {
        (*tracing_env)->Deallocate(tracing_env, (unsigned char *)members[i].name);
        (*tracing_env)->Deallocate(tracing_env, (unsigned char *)members[i].descriptor);
    }
    free(members);
}

/* None until the class is linked. */
static size_t list_members(jclass class, struct class_member **members) {
    jvmtiEnv *jvmti = tracing_env;
    jint id_count = 0, access;
    jmethodID *ids = NULL;
    (*jvmti)->GetClassMethods(jvmti, class, &id_count, &ids);
    *members = calloc((size_t)id_count + 1, sizeof **members);
    size_t count = 0;
    char *name, *descriptor;
    for (jint i = 0; *members && i < id_count; i++)
        if (!(*jvmti)->GetMethodModifiers(jvmti, ids[i], &access) &&
            !(*jvmti)->GetMethodName(jvmti, ids[i], &name, &descriptor, NULL))
            (*members)[count++] = (struct class_member){
                .access = (uint16_t)access, .name = name, .descriptor = descriptor};
    (*jvmti)->Deallocate(jvmti, (unsigned char *)ids);
    return count;
}

/* Reports the matching methods that are refused or only listed, and counts the others. `failure` is
 * NULL, or the reason to refuse them all. */
static size_t match_methods(jclass class, const char *class_name, tracer_set among,
                            const char *failure) {
    jboolean is_modifiable = false;
    (*tracing_env)->IsModifiableClass(tracing_env, class, &is_modifiable);
    struct class_member *members;
    size_t count = list_members(class, &members), wanted = 0;
    for (size_t i = 0; i < count; i++) {
        int access = members[i].access;
        struct named_method method = name_method(class_name, members, count, i);
        SCOPED_TEXT name = method.name;
        const char *refusal = refusal_by_name(class_name, access)
                                  ?: is_modifiable ? failure
                                                   : "the JVM will not change its class";
        SCOPED_TRACERS_LOCK;
        tracer_set matched = name ? tracers_of_method(among, name, access) : 0;
        tracer_set reported = refusal ? matched : matched & tracers_in_mode(METHODS_LIST);
        tracers_report(reported, &method, NO_SLOT, refusal);
        wanted += matched != reported;
    }
    free_members(members, count);
    return wanted;
}

/* The number of its methods that wait for a retransformation. */
static size_t count_waiting(JNIEnv *jni, jclass class, const char *name, tracer_set among) {
    {
        SCOPED_TRACERS_LOCK;
        among = name ? tracers_of_class(among, name) : 0;
    }
    if (!among)
        return 0;
    class_key key = key_of_class(jni, class);
    {
        SCOPED_TRACERS_LOCK;
        among &= ~rewritten_for(key);
    }
    return among ? match_methods(class, name, among, NULL) : 0;
}

static void refuse_class(jclass class, tracer_set among, jvmtiError error) {
    char *error_name = NULL, reason[128];
    (*tracing_env)->GetErrorName(tracing_env, error, &error_name);
    snprintf(reason, sizeof reason, "the JVM did not retransform its class (%s)", error_name ?: "");
    (*tracing_env)->Deallocate(tracing_env, (unsigned char *)error_name);
    SCOPED_TEXT name = name_of_class(class);
    if (name)
        match_methods(class, name, among, reason);
}

static jint status_of(jclass class) {
    jint status = 0;
    (*tracing_env)->GetClassStatus(tracing_env, class, &status);
    return status;
}

/* The hook has taken it for restored. */
static void keep_outdated(JNIEnv *jni, jclass class) {
    class_key key = key_of_class(jni, class);
    SCOPED_TRACERS_LOCK;
    set_rewritten_for(key, rewritten_for(key) | OUTDATED);
}

static jvmtiError try_batch(JNIEnv *jni, const jclass *classes, jint count) {
    for (jint i = 0; i < count; i++)
        if (is_hot_swapped(jni, classes[i]))
            return count == 1 ? hot_swap_repeat(jni, *classes) : JVMTI_ERROR_ILLEGAL_ARGUMENT;
    return (*tracing_env)->RetransformClasses(tracing_env, count, classes);
}

/* One call stops the JVM once, but fails as a whole, so a failed batch is halved. */
static bool retransform(JNIEnv *jni, const jclass *classes, jint count, tracer_set among) {
    jvmtiError error = count ? try_batch(jni, classes, count) : JVMTI_ERROR_NONE;
    if (!error || error == JVMTI_ERROR_WRONG_PHASE)
        return true;
    if (count == 1) {
        if (!among)
            keep_outdated(jni, *classes);
        refuse_class(*classes, among, error);
        return status_of(*classes) & JVMTI_CLASS_STATUS_ERROR; /* its initializer has failed */
    }
    bool first_is_done = retransform(jni, classes, count / 2, among);
    return retransform(jni, classes + count / 2, count - count / 2, among) && first_is_done;
}

/* Of global references, since -Xcheck:jni warns of many local ones. */
struct class_list {
    JNIEnv *jni;
    jclass *classes;
    jint count;
    jint chosen; /* these come first */
};

static struct class_list list_classes(JNIEnv *jni) {
    struct class_list list = {.jni = jni};
    if ((*jni)->PushLocalFrame(jni, 1) != JNI_OK)
        return list;
    (*tracing_env)->GetLoadedClasses(tracing_env, &list.count, &list.classes);
    (*jni)->EnsureLocalCapacity(jni, list.count);
    for (jint i = 0; i < list.count; i++)
        list.classes[i] = (*jni)->NewGlobalRef(jni, list.classes[i]);
    (*jni)->PopLocalFrame(jni, NULL);
    return list;
}

static void choose(struct class_list *list, jint index) {
    jclass class = list->classes[index];
    list->classes[index] = list->classes[list->chosen];
    list->classes[list->chosen++] = class;
}

static void free_list(const struct class_list *list) {
    for (jint i = 0; i < list->count; i++)
        (*list->jni)->DeleteGlobalRef(list->jni, list->classes[i]);
    (*tracing_env)->Deallocate(tracing_env, (unsigned char *)list->classes);
}

#define SCOPED_CLASS_LIST __attribute__((cleanup(free_list))) struct class_list

bool loaded_classes_rewrite(JNIEnv *jni, const struct tracer *tracer) {
    SCOPED_CLASS_LIST list = list_classes(jni);
    VECTOR(uint64_t) names = {0};
    size_t methods = 0;
    for (jint i = 0; i < list.count && methods <= METHODS_PER_TRACER; i++) {
        SCOPED_TEXT name = name_of_class(list.classes[i]);
        size_t waiting = count_waiting(jni, list.classes[i], name, tracer_bit(tracer));
        if (!waiting)
            continue;
        choose(&list, i);
        /* Copies of a class in several loaders share their rows. */
        uint64_t hash = hash_name(name);
        size_t seen = 0;
        while (seen < names.count && names.items[seen] != hash)
            seen++;
        if (seen == names.count && VECTOR_APPEND(names, hash))
            methods += waiting;
    }
    VECTOR_FREE(names);
    if (methods > METHODS_PER_TRACER)
        return false;
    starting_tracer = tracer_bit(tracer);
    retransform(jni, list.classes, list.chosen, tracer_bit(tracer));
    starting_tracer = 0;
    return true;
}

bool loaded_classes_restore(JNIEnv *jni) {
    SCOPED_CLASS_LIST list = list_classes(jni);
    for (jint i = 0; i < list.count; i++) {
        class_key key = key_of_class(jni, list.classes[i]);
        bool is_linked = status_of(list.classes[i]) & JVMTI_CLASS_STATUS_PREPARED;
        SCOPED_TRACERS_LOCK;
        if (is_linked && rewritten_for(key) & OUTDATED)
            choose(&list, i);
    }
    bool is_restored = list.count && retransform(jni, list.classes, list.chosen, 0);
    SCOPED_TRACERS_LOCK;
    if (is_restored)
        forget_outdated();
    return is_restored;
}

static tracer_set note_linked(class_key key) {
    SCOPED_TRACERS_LOCK;
    tracer_set set = rewritten_for(key);
    set_rewritten_for(key, set & ~(OUTDATED | UNLINKED));
    return set;
}

void JNICALL on_class_linked(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class) {
    (void)jvmti, (void)thread;
    tracer_set counting;
    {
        SCOPED_TRACERS_LOCK;
        counting = tracers_in_mode(METHODS_COUNT) | tracers_in_mode(METHODS_TIME);
        if (!counting && !rewrites_exist())
            return;
    }
    SCOPED_TEXT name = name_of_class(class);
    tracer_set set = note_linked(key_of_class(jni, class));
    if ((set & (OUTDATED | UNLINKED)) == UNLINKED) {
        const struct method_hooks hooks = hooks_that_count(NO_SLOT);
        jobject loader = NULL;
        (*tracing_env)->GetClassLoader(tracing_env, class, &loader);
        helpers_are_visible(jni, loader, class, &hooks);
    }
    if (set & OUTDATED || count_waiting(jni, class, name, counting))
        retransform(jni, &class, 1, counting);
}
