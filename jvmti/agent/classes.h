/* Publishes each method as a function whose id is its Method's address, which is the word that an
 * interpreted frame holds. */
#pragma once

#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

/* After vm_structs_open, and before the agent takes any capability. */
void classes_open(jvmtiEnv *jvmti, JavaVM *vm, bool is_running);

/* In the live phase: publishes the classes that exist, as of the opening or of their history,
 * and then each new one. */
void classes_start(void);

/* Once no callback runs. */
void classes_close(void);

void JNICALL on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);

/* Around each call that may redefine these classes, whether or not it succeeds. */
void classes_begin_redefinition(const jclass *classes, jint count);
void classes_end_redefinition(const jclass *classes, jint count);

/* Publishes the class of a compiled method, if its Method is not known by that name: a redefinition
 * that had begun before the agent came has ended since. */
void classes_check_method(jmethodID id, uintptr_t method, const char *name);
