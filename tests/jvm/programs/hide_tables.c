/* An agent that makes its JVM look like one without HotSpot's tables to the agents after it. */
#include <dlfcn.h>
#include <jvmti.h>

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)vm, (void)options, (void)reserved;
    void **table = dlsym(RTLD_DEFAULT, "gHotSpotVMStructs");
    if (!table)
        return JNI_ERR;
    *table = NULL;
    return JNI_OK;
}
