/* The native methods of the programs that test_call_graphs.py makes. Each calls Java again. */
#include <jni.h>

static inline __attribute__((always_inline)) jlong
call_up(JNIEnv *jni, jclass graph, const char *name, jmethodID *id, jlong x) {
    if (!*id)
        *id = (*jni)->GetStaticMethodID(jni, graph, name, "(J)J");
    volatile jlong noise = x;
    for (int i = 0; i < 20; i++)
        noise ^= i;
    /* The addition keeps this from becoming a jump. */
    return (*jni)->CallStaticLongMethod(jni, graph, *id, x) ^ (noise & 1);
}

#define NATIVE(number)                                                                 \
    JNIEXPORT jlong JNICALL Java_Graph_n##number(JNIEnv *jni, jclass graph, jlong x);  \
    JNIEXPORT jlong JNICALL Java_Graph_n##number(JNIEnv *jni, jclass graph, jlong x) { \
        static jmethodID id;                                                           \
        return call_up(jni, graph, "up" #number, &id, x);                              \
    }

NATIVE(0)
NATIVE(1)
NATIVE(2)
NATIVE(3)
