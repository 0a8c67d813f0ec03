#include "jvmti/agent/overloads.h"

/* A false match only makes a name longer. */
static uint64_t hash_parameters(const char *descriptor, enum parameter_style style) {
    char text[JAVA_NAME_SIZE];
    *text = '\0';
    append_parameters(text, sizeof text, descriptor, style);
    return hash_name(text);
}

/* A bridge that differs only in its result is no overload. */
void namesakes_add(struct namesakes *namesakes, const char *descriptor) {
    const struct parameter_hashes added = {hash_parameters(descriptor, PARAMETERS_SIMPLE),
                                           hash_parameters(descriptor, PARAMETERS_QUALIFIED)};
    for (size_t i = 0; i < namesakes->seen.count && namesakes->style != PARAMETERS_QUALIFIED; i++) {
        const struct parameter_hashes *seen = &namesakes->seen.items[i];
        if (seen->qualified != added.qualified)
            namesakes->style =
                seen->simple == added.simple ? PARAMETERS_QUALIFIED : PARAMETERS_SIMPLE;
    }
    VECTOR_APPEND(namesakes->seen, added);
}

enum parameter_style namesakes_finish(struct namesakes *namesakes) {
    VECTOR_FREE(namesakes->seen);
    return namesakes->style;
}

struct overloads overloads_from(uintptr_t klass, size_t first) {
    size_t end = first + 1;
    while (end < metadata_count_methods(klass) && metadata_are_namesakes(klass, first, end))
        end++;
    struct namesakes namesakes = {0};
    for (size_t i = first; end - first > 1 && i < end; i++)
        namesakes_add(&namesakes, metadata_descriptor(metadata_method_at(klass, i)));
    return (struct overloads){end, namesakes_finish(&namesakes)};
}
