/* A java.lang.Class object holds the address of its Klass in a field that has no name. */
#pragma once

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

/* After vm_structs_open, in the live phase. */
bool mirrors_open(JNIEnv *jni);
void mirrors_close(JNIEnv *jni);

/* 0 for a primitive type, or if it cannot be read. */
uintptr_t mirror_klass(JNIEnv *jni, jclass mirror);
