/* Hooks every method of every class, from the JVM's first, to programs/Hooks.java. The option
 * "entries" leaves the exits alone, and "twice" hooks the result again.
 * Methods of the unnamed package have the id LOGGED. */
#include <jvmti.h>
#include <stdlib.h>
#include <string.h>

#include "classfile/rewriter.h"

#define HOOKS "java/lang/Hooks"
#define OBJECT "Ljava/lang/Object;"

enum {
    LOGGED = -1
};

struct descriptors {
    char entry[64], returned[64];
};

static bool hooks_exits, hooks_twice;

static const char *erased(const char *type) {
    static const char *const types[UINT8_MAX + 1] = {
        ['J'] = "J",    ['F'] = "F", ['D'] = "D", ['L'] = OBJECT,
        ['['] = OBJECT, ['V'] = "",  [')'] = ""};
    return types[(uint8_t)*type] ?: "I";
}

/* The entry gets the first parameter, or all of a method named "parameters". */
static struct method_hooks hooks_of(const struct class_member *method, int32_t id,
                                    struct descriptors *texts) {
    if (!hooks_exits)
        return (struct method_hooks){.entry = {HOOKS, "count", "()V", 0, false}};
    bool takes_all = strcmp(method->name, "parameters") == 0 && id == LOGGED;
    snprintf(texts->entry, sizeof texts->entry, "(%sI)J",
             takes_all ? "IJD" OBJECT "F" : erased(method->descriptor + 1));
    snprintf(texts->returned, sizeof texts->returned, "(%sIJ)V",
             erased(strrchr(method->descriptor, ')') + 1));
    return (struct method_hooks){id,
                                 .entry = {HOOKS, "enter", texts->entry, takes_all ? 5 : 1, true},
                                 .returned = {HOOKS, "returned", texts->returned, 1, true},
                                 .thrown = {HOOKS, "thrown", "(" OBJECT "IJ)V", 1, true}};
}

static struct class_bytes rewrite(const uint8_t *bytes, size_t size) {
    struct class_file *file = &(struct class_file){0};
    struct class_bytes out = {0};
    if (!classfile_open(file, bytes, size))
        abort();
    struct method_hooks *hooks = calloc(file->method_count + 1, sizeof *hooks);
    struct descriptors *texts = calloc(file->method_count + 1, sizeof *texts);
    if (!hooks || !texts)
        abort();
    for (size_t i = 0; i < file->method_count; i++) {
        /* Both small ids and those that need a constant. */
        int32_t id = strchr(file->name, '/') ? (int32_t)i * 5000 : LOGGED;
        if (file->methods[i].code.bytes && strcmp(file->methods[i].name, "main") != 0)
            hooks[i] = hooks_of(&file->methods[i], id, &texts[i]);
    }
    if (classfile_rewrite(file, hooks, &out) < 0)
        abort();
    for (size_t i = 0; i < file->method_count; i++) {
        if (hooks[i].refusal)
            fprintf(stderr, "%s.%s: %s\n", file->name, file->methods[i].name, hooks[i].refusal);
    }
    free(hooks);
    free(texts);
    classfile_close(file);
    return out;
}

static void JNICALL on_class_file(jvmtiEnv *jvmti, JNIEnv *jni, jclass redefined, jobject loader,
                                  const char *name, jobject domain, jint size,
                                  const unsigned char *bytes, jint *new_size,
                                  unsigned char **new_bytes) {
    (void)jni, (void)redefined, (void)loader, (void)domain;
    if (name && strcmp(name, HOOKS) == 0)
        return;
    struct class_bytes out = rewrite(bytes, size);
    if (hooks_twice) {
        struct class_bytes once = out;
        out = rewrite(once.data, once.size);
        free(once.data);
    }
    *new_size = (jint)out.size;
    if ((*jvmti)->Allocate(jvmti, *new_size, new_bytes))
        abort();
    memcpy(*new_bytes, out.data, out.size);
    free(out.data);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    hooks_exits = strcmp(options, "entries") != 0;
    hooks_twice = strcmp(options, "twice") == 0;
    jvmtiEnv *jvmti;
    jvmtiCapabilities capabilities = {.can_generate_all_class_hook_events = 1,
                                      .can_generate_early_class_hook_events = 1};
    jvmtiEventCallbacks callbacks = {.ClassFileLoadHook = on_class_file};
    return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_9) ||
           (*jvmti)->AddCapabilities(jvmti, &capabilities) ||
           (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
           (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK,
                                              NULL);
}
