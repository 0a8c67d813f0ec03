/* Which processor features the routines may use. */
#include <errno.h>

#include "stubgen/generator.h"

static bool is_word(const char *word, size_t length, const char *name) {
    return strlen(name) == length && strncasecmp(word, name, length) == 0;
}

static cpu_features feature_named(const char *word, size_t length) {
    for (size_t i = 0; stubgen_backend_features[i].name; i++)
        if (is_word(word, length, stubgen_backend_features[i].name))
            return 1U << i;
    return 0;
}

int stubgen_parse_feature_mask(const char *list, cpu_features *mask) {
    static const char separators[] = ", \t\r\n";
    cpu_features found = 0;
    for (list += strspn(list, separators); *list; list += strspn(list, separators)) {
        size_t length = strcspn(list, separators);
        cpu_features named = is_word(list, length, "all") ? ~0U : feature_named(list, length);
        if (!named)
            return -EINVAL;
        found |= named;
        list += length;
    }
    *mask = found;
    return 0;
}

void stubgen_detect_features(struct stubgen *generator) {
    struct cpu_info info = {0};
    ((cpu_info_stub *)generator->cpu_info)(&info);
    cpu_features features = stubgen_backend_decode_features(&info) & ~generator->masked_features;
    for (size_t i = 0; stubgen_backend_features[i].name; i++)
        if (stubgen_backend_features[i].needs & ~features)
            features &= ~(1U << i);
    generator->features = features;
}

const char *stubgen_feature_name(size_t index) {
    const struct cpu_feature *feature = stubgen_backend_features;
    for (; index > 0 && feature->name; index--)
        feature++;
    return feature->name;
}

bool stubgen_has_feature(const struct stubgen *generator, const char *name) {
    return generator->features & feature_named(name, strlen(name));
}
