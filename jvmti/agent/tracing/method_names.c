#include "jvmti/agent/tracing/method_names.h"

#include <stdio.h>
#include <string.h>

#include "classfile/class_file.h"
#include "jvmti/agent/names.h"
#include "jvmti/agent/tracing/tracers.h"

static char *to_utf8(const char *text) {
    size_t size = 3 * strlen(text) + 1;
    char *converted = malloc(size);
    if (converted)
        format_name(converted, size, text);
    return converted;
}

/* As Class.getName has it: a hidden class's "A.0x1f" is "A/0x1f". */
static char *put_class(char *out, const char *name, const char *end) {
    for (; name < end; name++)
        *out++ = (char)(*name == '/' ? '.' : *name == '.' ? '/' : *name);
    return out;
}

char *class_display_name(const char *name, size_t length) {
    SCOPED_TEXT dotted = calloc(1, length + 1);
    if (dotted)
        put_class(dotted, name, name + length);
    return dotted ? to_utf8(dotted) : NULL;
}

static char *put_type(char *out, const char *type, const char *end) {
    static const char letters[] = "ZBCSIJFD";
    static const char *const keywords[] = {"boolean", "byte", "char",  "short",
                                           "int",     "long", "float", "double"};
    size_t dimensions = strspn(type, "[");
    const char *primitive = strchr(letters, type[dimensions]);
    out = primitive ? stpcpy(out, keywords[primitive - letters])
                    : put_class(out, type + dimensions + 1, end - 1);
    while (dimensions-- > 0)
        out = stpcpy(out, "[]");
    return out;
}

char *method_display_name(const char *class_name, const char *name, const char *descriptor) {
    SCOPED_TEXT text = malloc(strlen(name) + (strlen(descriptor) + 1) * sizeof "boolean, ");
    if (!text || *descriptor != '(')
        return NULL;
    char *out = stpcpy(stpcpy(text, name), "(");
    for (const char *type = descriptor + 1, *end; (end = classfile_skip_type(type)); type = end)
        out = put_type(stpcpy(out, type == descriptor + 1 ? "" : ", "), type, end);
    strcpy(out, ")");
    SCOPED_TEXT method = to_utf8(text);
    char *whole;
    return method && asprintf(&whole, "%s.%s", class_name, method) >= 0 ? whole : NULL;
}

char *name_of_class(jclass class) {
    char *signature = NULL;
    (*tracing_env)->GetClassSignature(tracing_env, class, &signature, NULL);
    char *name = signature && *signature == 'L'
                     ? class_display_name(signature + 1, strlen(signature) - 2)
                     : NULL;
    (*tracing_env)->Deallocate(tracing_env, (unsigned char *)signature);
    return name;
}

class_key key_in_loader(const char *class_name, jobject loader) {
    jint hash = 0;
    if (loader)
        (*tracing_env)->GetObjectHashCode(tracing_env, loader, &hash);
    return hash_name(class_name) + (uint64_t)hash;
}

class_key key_of_class(JNIEnv *jni, jclass class) {
    SCOPED_TEXT name = name_of_class(class);
    jobject loader = NULL;
    (*tracing_env)->GetClassLoader(tracing_env, class, &loader);
    class_key key = key_in_loader(name ?: "", loader);
    (*jni)->DeleteLocalRef(jni, loader);
    return key;
}
