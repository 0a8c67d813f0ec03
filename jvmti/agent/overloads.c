#include "jvmti/agent/overloads.h"

/* FNV-1a. A false match only makes a name longer. */
static uint64_t hash_parameters(const char *descriptor, enum parameter_style style) {
    static char text[JAVA_NAME_SIZE];
    *text = '\0';
    append_parameters(text, sizeof text, descriptor, style);
    uint64_t hash = 0xcbf29ce484222325;
    for (const char *next = text; *next; next++)
        hash = (hash ^ (uint8_t)*next) * 0x100000001b3;
    return hash;
}

/* A bridge that differs only in its result is no overload. */
struct overloads overloads_from(uintptr_t klass, size_t first) {
    struct overloads overloads = {first + 1, PARAMETERS_NONE};
    while (overloads.end < metadata_count_methods(klass) &&
           metadata_are_namesakes(klass, first, overloads.end))
        overloads.end++;
    size_t count = overloads.end - first;
    struct {
        uint64_t simple, qualified;
    } *hashes = count > 1 ? calloc(count, sizeof *hashes) : NULL;
    for (size_t i = 0; hashes && i < count && overloads.style != PARAMETERS_QUALIFIED; i++) {
        const char *descriptor = metadata_descriptor(metadata_method_at(klass, first + i));
        hashes[i].simple = hash_parameters(descriptor, PARAMETERS_SIMPLE);
        hashes[i].qualified = hash_parameters(descriptor, PARAMETERS_QUALIFIED);
        for (size_t j = 0; j < i && overloads.style != PARAMETERS_QUALIFIED; j++)
            if (hashes[j].qualified != hashes[i].qualified)
                overloads.style =
                    hashes[j].simple == hashes[i].simple ? PARAMETERS_QUALIFIED : PARAMETERS_SIMPLE;
    }
    free(hashes);
    return overloads;
}
