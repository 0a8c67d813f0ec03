/* Asks for compiled methods and does nothing with them: what any such agent costs the JVM. */
#include <jvmti.h>

static void JNICALL ignore(jvmtiEnv *jvmti, jmethodID id, jint size, const void *code,
                           jint map_length, const jvmtiAddrLocationMap *map, const void *records) {
    (void)jvmti, (void)id, (void)size, (void)code, (void)map_length, (void)map, (void)records;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)options, (void)reserved;
    const jvmtiCapabilities capabilities = {.can_generate_compiled_method_load_events = 1};
    const jvmtiEventCallbacks callbacks = {.CompiledMethodLoad = ignore};
    jvmtiEnv *jvmti;
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) ||
           (*jvmti)->AddCapabilities(jvmti, &capabilities) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_COMPILED_METHOD_LOAD,
                                              NULL);
}
