/* Retransforms the classes that exist already. */
#pragma once

#include "jvmti/agent/tracing/tracers.h"

/* For a tracer that has just become active. False, with no class changed, if it matches more
 * methods than its limit. */
bool loaded_classes_rewrite(JNIEnv *jni, const struct tracer *tracer);

/* For tracers that have stopped. False if the JVM refused some class. */
bool loaded_classes_restore(JNIEnv *jni, tracer_set stopped);

/* A class's methods cannot be listed until it is linked, and retransforming would link it early. So
 * one that was loaded before a tracer came, but not linked, is rewritten here. */
void JNICALL on_class_linked(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);
