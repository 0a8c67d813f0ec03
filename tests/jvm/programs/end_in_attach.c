/* An agent that ends its JVM when a later one asks for the classes. The JVM lingers until it has
 * answered that attach, as one does that has much to tear down. */
#include <jvmti.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

static jvmtiError(JNICALL *next_list)(jvmtiEnv *, jint *, jclass **);
static atomic_bool has_died;

static jvmtiError JNICALL list_classes(jvmtiEnv *jvmti, jint *count, jclass **classes) {
    kill(getpid(), SIGTERM);
    while (!has_died)
        usleep(1000);
    return next_list(jvmti, count, classes);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)options, (void)reserved;
    jvmtiEnv *jvmti;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK)
        return JNI_ERR;
    struct jvmtiInterface_1_ *functions = (struct jvmtiInterface_1_ *)*jvmti;
    next_list = functions->GetLoadedClasses;
    functions->GetLoadedClasses = list_classes;
    return JNI_OK;
}

JNIEXPORT void JNICALL Agent_OnUnload(JavaVM *vm) {
    (void)vm;
    has_died = true;
    (void)!read(STDIN_FILENO, &(char){0}, 1);
}
