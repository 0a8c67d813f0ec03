/* Retransforms the classes that exist already. */
#pragma once

#include "jvmti/agent/tracing/tracers.h"

/* For a tracer that has just become active. False, with no class changed, if it matches more
 * methods than its limit. */
bool loaded_classes_rewrite(JNIEnv *jni, const struct tracer *tracer);

/* Restores the outdated classes that are linked. False if the JVM refused one, as it does while
 * its heap is full; the next call tries it again. */
bool loaded_classes_restore(JNIEnv *jni);

/* A class's methods cannot be listed until it is linked, and retransforming would link it early. So
 * one that was not linked when a tracer came or went is retransformed here, before it runs. */
void JNICALL on_class_linked(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);
