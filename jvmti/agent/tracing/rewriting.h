/* Gives each class that the JVM loads or redefines the hooks that the tracers want now. */
#pragma once

#include "jvmti/agent/tracing/method_names.h"
#include "jvmti/agent/tracing/tracers.h"

/* In a set of tracers, stands for the attach points that earlier ones have left. */
#define KEPT_POINTS (1U << METHOD_TRACERS_MAX)

void JNICALL on_class_file(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined, jobject loader,
                           const char *name, jobject domain, jint size, const unsigned char *bytes,
                           jint *new_size, unsigned char **new_bytes);

/* Those for whom the class's latest version was rewritten. These need the lock. */
tracer_set rewritten_for(class_key key);
void set_rewritten_for(class_key key, tracer_set set);
void forget_rewrites(tracer_set set);

/* The tracer that this thread is starting. Only its own thread gives a method attach points. */
extern _Thread_local tracer_set starting_tracer;
