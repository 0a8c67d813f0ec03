/* Logs the stack of a call that took longer than a tracer's threshold. */
#pragma once

#include <jni.h>

/* The native that the helper calls at such a call's exit. */
void JNICALL report_slow_call(JNIEnv *jni, jclass class, jint slot, jlong duration_ns);
