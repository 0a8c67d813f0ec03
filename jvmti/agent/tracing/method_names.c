#include "jvmti/agent/tracing/method_names.h"

#include "jvmti/agent/overloads.h"
#include "jvmti/agent/tracing/tracers.h"

/* A damaged byte becomes a character of three. */
#define UTF8_GROWTH 3

char *class_display_name(const char *name) {
    size_t size = UTF8_GROWTH * strlen(name) + 1;
    char *text = malloc(size);
    if (text)
        format_class(text, size, name);
    return text;
}

struct named_method name_method(const char *class_name, const struct class_member *all,
                                size_t count, size_t index) {
    const struct class_member *member = &all[index];
    size_t size = strlen(class_name) + UTF8_GROWTH * strlen(member->name) +
                  (strlen(member->descriptor) + 1) * sizeof "boolean, ";
    struct named_method method = {malloc(size), .member = member, all, count};
    if (!method.name)
        return method;
    char *end = stpcpy(stpcpy(method.name, class_name), ".");
    format_name(end, size - (size_t)(end - method.name), member->name);
    method.parameters_offset = strlen(method.name);
    append_parameters(method.name, size, member->descriptor, PARAMETERS_QUALIFIED);
    return method;
}

char *short_name_of(const struct named_method *method) {
    struct namesakes namesakes = {0};
    for (size_t i = 0; i < method->count; i++)
        if (strcmp(method->all[i].name, method->member->name) == 0)
            namesakes_add(&namesakes, method->all[i].descriptor);
    enum parameter_style style = namesakes_finish(&namesakes);
    char *name = strdup(method->name);
    if (name) {
        name[method->parameters_offset] = '\0';
        append_parameters(name, strlen(method->name) + 1, method->member->descriptor, style);
    }
    return name;
}

char *name_of_class(jclass class) {
    char *signature = NULL;
    (*tracing_env)->GetClassSignature(tracing_env, class, &signature, NULL);
    char *name = signature && *signature == 'L' ? class_display_name(signature + 1) : NULL;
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
