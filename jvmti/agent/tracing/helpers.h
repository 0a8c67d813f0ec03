/* The classes that rewritten methods call. They lie in java.lang, where every loader and module
 * may use them, and their frames are hidden from stack traces. */
#pragma once

#include <jni.h>

#include "classfile/rewriter.h"
#include "jvmti/method_protocol.h"

#define HELPER_PREFIX "java.lang.Stubscope"

/* Once the table exists. The caller serializes this and helpers_define_shape. */
bool helpers_open(JNIEnv *jni);

struct method_hooks hooks_that_count(int32_t slot);
struct method_hooks hooks_that_time(int32_t slot);

/* Methods with attach points share a class if their parameters and results are passed alike. */
struct point_shape {
    char class_name[sizeof HELPER_PREFIX "Point$_V" + POINT_ARGUMENTS];
    char entry[sizeof "(I)V" + POINT_ARGUMENTS * sizeof "Ljava/lang/Object"];
    char exit[sizeof "(Ljava/lang/Object;I)V"];
    uint8_t parameter_count;
};

struct point_shape shape_of(const char *descriptor);
bool helpers_define_shape(JNIEnv *jni, const struct point_shape *shape);
/* They point into the shape. */
struct method_hooks hooks_that_probe(int32_t slot, const struct point_shape *shape);

/* Has the loader find the hooks' classes now. Otherwise a traced method's first call would run the
 * loader, and throw if that hides them. Given the class, it also asks the security
 * manager now, which would otherwise recurse if its own methods are traced. */
bool helpers_are_visible(JNIEnv *jni, jobject loader, jclass class,
                         const struct method_hooks *hooks);
