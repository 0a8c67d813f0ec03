#include "jvmti/agent/thread_names.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jvmti/agent/callback_gate.h"
#include "jvmti/agent/classes.h"
#include "jvmti/agent/metadata.h"
#include "jvmti/agent/publisher.h"

#define RENAMING_METHOD "java.lang.Thread.setNativeName"
#define THREAD_NAME_SIZE 512
#define LOCAL_REFERENCES 16

typedef void JNICALL rename_fn(JNIEnv *jni, jthread thread, jstring name);

static jvmtiEnv *event_env;
static jfieldID java_thread_field;
static struct vm_field os_thread, thread_id;
static rename_fn *next_rename;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static pid_t own_id(void) {
    return (pid_t)syscall(SYS_gettid);
}

/* 0 if unknown. The thread may end meanwhile; it clears the field before its memory is freed. */
static pid_t id_of(JNIEnv *jni, jthread thread) {
    jlong java_thread =
        java_thread_field ? (*jni)->GetLongField(jni, thread, java_thread_field) : 0;
    if (!java_thread)
        return 0;
    pid_t id = (pid_t)metadata_peek(metadata_peek((uintptr_t)java_thread, os_thread), thread_id);
    return (*jni)->GetLongField(jni, thread, java_thread_field) == java_thread ? id : 0;
}

/* What an event has published is newer than what a listing has read. */
static void publish_name(JNIEnv *jni, jthread thread, pid_t id, bool is_listed) {
    jvmtiThreadInfo info;
    if (id <= 0 || (*event_env)->GetThreadInfo(event_env, thread, &info) != JVMTI_ERROR_NONE)
        return;
    char name[THREAD_NAME_SIZE];
    format_name(name, sizeof name, info.name ?: "");
    (*event_env)->Deallocate(event_env, (unsigned char *)info.name);
    (*jni)->DeleteLocalRef(jni, info.thread_group);
    (*jni)->DeleteLocalRef(jni, info.context_class_loader);

    struct perfmap_function named = {.name = *name ? name : "[no name]",
                                     .id = PERFMAP_THREAD_ID(id)};
    pthread_mutex_lock(&lock);
    if (!is_listed || perfmap_lookup_function(publisher_map(), named.id, NULL, NULL, 0) != 0)
        perfmap_publish_functions(publisher_map(), &named, 1);
    pthread_mutex_unlock(&lock);
}

void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)jvmti;
    SCOPED_GATE(is_open);
    if (is_open)
        publish_name(jni, thread, own_id(), false);
}

void JNICALL on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)jvmti, (void)jni, (void)thread;
    SCOPED_GATE(is_open);
    if (is_open)
        perfmap_retire_function(publisher_map(), PERFMAP_THREAD_ID(own_id()), 0);
}

static void publish_new_name(JNIEnv *jni, jthread thread) {
    SCOPED_GATE(is_open);
    jthread current;
    if (is_open && (*event_env)->GetCurrentThread(event_env, &current) == JVMTI_ERROR_NONE)
        publish_name(jni, thread,
                     (*jni)->IsSameObject(jni, thread, current) ? own_id() : id_of(jni, thread),
                     false);
}

static void JNICALL on_rename(JNIEnv *jni, jthread thread, jstring name) {
    publish_new_name(jni, thread);
    next_rename(jni, thread, name);
}

/* No event reports a new name, and RegisterNatives would make the JVM print a warning. */
static void wrap_rename(void **function) {
    Dl_info symbol;
    if (!dladdr(*function, &symbol) || symbol.dli_saddr != *function ||
        strcmp(symbol.dli_sname, "JVM_SetNativeThreadName") != 0)
        return;
    next_rename = (rename_fn *)symbol.dli_saddr;
    __atomic_store_n(function, (void *)on_rename, __ATOMIC_RELEASE);
}

static void unwrap_rename(void **function) {
    if (*function == (void *)on_rename)
        __atomic_store_n(function, (void *)next_rename, __ATOMIC_RELEASE);
}

static void switch_events(JNIEnv *jni, jvmtiEventMode mode) {
    (*event_env)->SetEventNotificationMode(event_env, mode, JVMTI_EVENT_THREAD_END, NULL);
    (*event_env)->SetEventNotificationMode(event_env, mode, JVMTI_EVENT_THREAD_START, NULL);
    jclass class = (*jni)->FindClass(jni, "java/lang/Thread");
    if (class)
        classes_edit_native(class, RENAMING_METHOD,
                            mode == JVMTI_ENABLE ? wrap_rename : unwrap_rename);
    bool has_fields = (vm_find_field("JavaThread", "_osthread", &os_thread) ||
                       vm_find_field("Thread", "_osthread", &os_thread)) &&
                      vm_find_field("OSThread", "_thread_id", &thread_id);
    if (class && has_fields && !java_thread_field)
        java_thread_field = (*jni)->GetFieldID(jni, class, "eetop", "J");
    (*jni)->ExceptionClear(jni);
    (*jni)->DeleteLocalRef(jni, class);
}

void thread_names_start(jvmtiEnv *jvmti, JNIEnv *jni) {
    if (!jni || (*jni)->PushLocalFrame(jni, LOCAL_REFERENCES) != JNI_OK)
        return;
    event_env = jvmti;
    switch_events(jni, JVMTI_ENABLE);
    jthread *threads;
    jint count;
    if ((*jvmti)->GetAllThreads(jvmti, &count, &threads) == JVMTI_ERROR_NONE) {
        /* -Xcheck:jni would warn of so many references. */
        (*jni)->EnsureLocalCapacity(jni, count + LOCAL_REFERENCES);
        for (jint i = 0; i < count; i++)
            publish_name(jni, threads[i], id_of(jni, threads[i]), true);
        (*jvmti)->Deallocate(jvmti, (unsigned char *)threads);
    }
    (*jni)->PopLocalFrame(jni, NULL);
}

void thread_names_stop(JNIEnv *jni) {
    if (event_env && jni)
        switch_events(jni, JVMTI_DISABLE);
}
