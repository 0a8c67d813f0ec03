#include "jvmti/agent/tracing/refusals.h"

#include <string.h>

#include "jvmti/agent/tracing/helpers.h"
#include "jvmti/agent/tracing/method_names.h"

/* The helpers use only Unsafe, natives and intrinsics. */
const char *refusal_by_name(const char *class_name, int access) {
    if (has_prefix(class_name, HELPER_PREFIX) ||
        strcmp(class_name, "jdk.internal.misc.Unsafe") == 0)
        return "the probe itself needs it";
    if (access & ACCESS_NATIVE)
        return "it is native";
    if (access & ACCESS_ABSTRACT)
        return "it is abstract; name the classes that implement it";
    if (strchr(class_name, '/'))
        return "its class is hidden, so the JVM will not change it";
    if (has_prefix(class_name, "java.lang.VirtualThread") ||
        has_prefix(class_name, "jdk.internal.vm.Continuation"))
        return "the JVM switches virtual threads in it";
    return NULL;
}

const char *refusal_by_code(const struct class_file *file, const struct class_member *method) {
    if (classfile_has_annotation(file, method, "Ljdk/internal/vm/annotation/IntrinsicCandidate;") ||
        classfile_has_annotation(file, method, "Ljdk/internal/HotSpotIntrinsicCandidate;"))
        return "it is an intrinsic, so the JVM may run code of its own in its place";
    return NULL;
}
