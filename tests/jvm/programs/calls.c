/* The native method of Calls.java. */
#include <jni.h>

JNIEXPORT jlong JNICALL Java_Calls_down(JNIEnv *jni, jclass calls, jlong x);

JNIEXPORT jlong JNICALL Java_Calls_down(JNIEnv *jni, jclass calls, jlong x) {
    static jmethodID up;
    if (!up)
        up = (*jni)->GetStaticMethodID(jni, calls, "up", "(J)J");
    return (*jni)->CallStaticLongMethod(jni, calls, up, x) + 1;
}
