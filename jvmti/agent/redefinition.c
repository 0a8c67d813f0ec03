#include "jvmti/agent/redefinition.h"

#include <stdlib.h>

#include "jvmti/agent/classes.h"

static jvmtiError(JNICALL *next_redefine)(jvmtiEnv *, jint, const jvmtiClassDefinition *);
static jvmtiError(JNICALL *next_retransform)(jvmtiEnv *, jint, const jclass *);
static bool is_wrapped;

static jvmtiError JNICALL redefine(jvmtiEnv *jvmti, jint count,
                                   const jvmtiClassDefinition *definitions) {
    jclass *classes = definitions && count > 0 ? calloc((size_t)count, sizeof(jclass)) : NULL;
    for (jint i = 0; classes && i < count; i++)
        classes[i] = definitions[i].klass;
    classes_begin_redefinition(classes, count);
    jvmtiError error = next_redefine(jvmti, count, definitions);
    classes_end_redefinition(classes, count);
    free(classes);
    return error;
}

static jvmtiError JNICALL retransform(jvmtiEnv *jvmti, jint count, const jclass *classes) {
    classes_begin_redefinition(classes, count);
    jvmtiError error = next_retransform(jvmti, count, classes);
    classes_end_redefinition(classes, count);
    return error;
}

/* The table is a variable of HotSpot's. Another profiler may have wrapped it, or may do so later.
 */
void redefinition_watch(jvmtiEnv *jvmti) {
    if (is_wrapped)
        return;
    is_wrapped = true;
    struct jvmtiInterface_1_ *functions = (struct jvmtiInterface_1_ *)*jvmti;
    next_redefine = functions->RedefineClasses;
    next_retransform = functions->RetransformClasses;
    __atomic_store_n(&functions->RedefineClasses, redefine, __ATOMIC_RELEASE);
    __atomic_store_n(&functions->RetransformClasses, retransform, __ATOMIC_RELEASE);
}

void redefinition_unwatch(jvmtiEnv *jvmti) {
    struct jvmtiInterface_1_ *functions = (struct jvmtiInterface_1_ *)*jvmti;
    if (functions->RedefineClasses != redefine || functions->RetransformClasses != retransform)
        return;
    __atomic_store_n(&functions->RedefineClasses, next_redefine, __ATOMIC_RELEASE);
    __atomic_store_n(&functions->RetransformClasses, next_retransform, __ATOMIC_RELEASE);
    is_wrapped = false;
}
