/*
 * Before JDK 21, a retransformation starts from the class file that the JVM saved when an agent
 * first changed the class, even if the class was redefined since (JDK-7124710). That would undo a
 * debugger's or a reloader's work. So from the first trace on, the agent keeps each redefinition,
 * and repeats it in place of retransforming.
 */
#pragma once

#include <jvmti.h>
#include <stdbool.h>

void hot_swaps_watch(JavaVM *vm);

bool is_hot_swapped(JNIEnv *jni, jclass class);
jvmtiError hot_swap_repeat(JNIEnv *jni, jclass class);
