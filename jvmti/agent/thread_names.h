/* Publishes the whole name of each Java thread. The kernel keeps only 15 bytes of it. */
#pragma once

#include <jvmti.h>

/* After classes_start. */
void thread_names_start(jvmtiEnv *jvmti, JNIEnv *jni);

/* Before classes_close. */
void thread_names_stop(JNIEnv *jni);

void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
void JNICALL on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
