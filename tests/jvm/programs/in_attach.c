/* An agent that steps in when a later one asks for the classes. With the option "delay", that takes
 * a second. With "end", it ends the JVM, which lingers until it has answered that attach, as one
 * does that has much to tear down. */
#include <jvmti.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

static jvmtiError(JNICALL *next_list)(jvmtiEnv *, jint *, jclass **);
static bool ends;
static atomic_bool has_died;

static jvmtiError JNICALL delay(jvmtiEnv *jvmti, jint *count, jclass **classes) {
    sleep(1);
    return next_list(jvmti, count, classes);
}

static jvmtiError JNICALL end(jvmtiEnv *jvmti, jint *count, jclass **classes) {
    kill(getpid(), SIGTERM);
    while (!has_died)
        usleep(1000);
    return next_list(jvmti, count, classes);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    jvmtiEnv *jvmti;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK)
        return JNI_ERR;
    struct jvmtiInterface_1_ *functions = (struct jvmtiInterface_1_ *)*jvmti;
    next_list = functions->GetLoadedClasses;
    ends = strcmp(options, "end") == 0;
    functions->GetLoadedClasses = ends ? end : delay;
    return JNI_OK;
}

JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *vm) {
    (void)vm;
    has_died = true;
    if (ends)
        (void)!read(STDIN_FILENO, &(char){0}, 1);
}
