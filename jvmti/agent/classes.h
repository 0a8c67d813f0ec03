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

struct redefinition {
    uint64_t began_ns;
    uint64_t number;
    bool overlaps; /* with one that began earlier, or with the first pass over the classes */
};

struct redefinition classes_begin_redefinition(void);

/* Publishes the new methods of the classes. */
void classes_end_redefinition(struct redefinition redefinition, const jclass *classes, jint count);
