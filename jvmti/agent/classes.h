/* Publishes each method as a function whose id is its Method's address, which is the word that an
 * interpreted frame holds. */
#pragma once

#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

#include "jvmti/agent/names.h"

/* After vm_structs_open, and before the agent takes any capability. */
void classes_open(jvmtiEnv *jvmti, JavaVM *vm, bool is_running);

/* In the live phase: publishes the classes that exist, as of the opening or of their history,
 * and then each new one. */
void classes_start(void);

/* After classes_open. NULL in a thread that is not the JVM's. */
JNIEnv *current_jni(void);

/* After classes_open. False once the JVM has begun to exit: JVMTI then refuses most calls. */
bool jvm_is_live(void);

/* Once no callback runs. */
void classes_close(void);

void JNICALL on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class);

/* Around each call that may redefine these classes, whether or not it succeeds. */
void classes_begin_redefinition(const jclass *classes, jint count);
void classes_end_redefinition(const jclass *classes, jint count);

/* Publishes the class of a compiled method, if its Method is not known by that name: a redefinition
 * that had begun before the agent came has ended since. */
void classes_check_method(jmethodID id, uintptr_t method, const char *name);

/* Appends the parameters to a method's name if it was published with them, so that its compiled
 * code gets the same name. `method` is 0 where its Method is not known. */
void classes_add_parameters(jclass class, uintptr_t method, const char *descriptor,
                            char name[JAVA_NAME_SIZE]);

/* Calls `edit` with the word that holds a native method's function, unless a class is being
 * redefined. A compiled caller keeps the function that it was compiled with. */
void classes_edit_native(jclass class, const char *name, void (*edit)(void **function));
