/*
 * Attach points: for each probed method, two empty stubs in an image. A uprobe replaces a stub's
 * first byte, so Java code reads that byte, and calls the stub only while something is attached.
 */
#pragma once

#include <jni.h>
#include <stdbool.h>

#include "jvmti/method_protocol.h"

/* A point is a slot, plus this for the method's exit. */
#define POINT_EXIT METHOD_SLOTS

#if defined(__x86_64__)
#define POINT_IDLE_BYTE 0x90
#else
#define POINT_IDLE_BYTE 0x1f
#endif

/* Once a point has had a stub, what this points to stays readable. */
extern const uint8_t *point_code[2 * METHOD_SLOTS];

bool points_open(JNIEnv *jni);

/* These need the tracers' lock. */

/* Gives NULL, or why the method can have no points. */
const char *points_add(int32_t slot);
bool points_exist(void);
bool has_points(int32_t slot);
bool class_has_points(const char *class_name);
void points_remove_all(void);
