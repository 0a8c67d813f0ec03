/* Gives each class that the JVM loads or redefines the hooks that the tracers want now. */
#pragma once

#include "jvmti/agent/tracing/method_names.h"
#include "jvmti/agent/tracing/tracers.h"

/* Further bits in a class's set of tracers. */
enum {
    KEPT_POINTS = 1 << METHOD_TRACERS_MAX, /* it has attach points */
    OUTDATED = KEPT_POINTS << 1,           /* it has the hooks of a tracer that has stopped */
    UNLINKED = OUTDATED << 1,              /* it has not run yet, and may not even be listed */
};

void JNICALL on_class_file(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined, jobject loader,
                           const char *name, jobject domain, jint size, const unsigned char *bytes,
                           jint *new_size, unsigned char **new_bytes);

/* Those for whom the class's latest version was rewritten. These need the lock. */
tracer_set rewritten_for(class_key key);
bool rewrites_exist(void);
void set_rewritten_for(class_key key, tracer_set set);
/* In every class's set, puts `mark` in place of `stopped`. */
void outdate_rewrites(tracer_set stopped, tracer_set mark);
/* After restoring, the linked ones among them have been unloaded. */
void forget_outdated(void);

/* The tracer that this thread is starting. Only its own thread gives a method attach points. */
extern _Thread_local tracer_set starting_tracer;
