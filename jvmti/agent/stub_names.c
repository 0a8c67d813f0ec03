#include "jvmti/agent/stub_names.h"

#include <stdio.h>
#include <string.h>

#include "jvmti/agent/names.h"
#include "perfmap/base/vector.h"

/* Applied in order. What `*` matches goes between `before` and `after`. */
static const struct rename {
    const char *pattern, *before, *after;
} renames[] = {
    /* JDK 26 and later add words that only repeat the group. */
    {"Stub Generator *_stub", "", ""},
    {"*_stub (stub gen)", "", ""},
    {"Shared Runtime *", "", ""},
    {"* (shared runtime)", "", ""},
    {"C1 Runtime *", "", ""},
    {"* (C1 runtime)", "", ""},
    {"C2 Runtime *_blob", "C2 Runtime ", ""},
    {"C2 Runtime *", "", "_blob"},
    {"* (C2 runtime)", "", ""},
    /* Runtime blobs end in _blob, unlike the C++ functions that they call. */
    {"g1_* Runtime1 stub", "g1_", ""},
    {"* Runtime1 stub", "", "_blob"},
    {"_*_Java", "", "_blob"},
    {"_notify_jvmti_*", "notify_jvmti_", "_blob"},
    {"* throw_exception", "throw_", "_blob"},
    {"resolve_*_call", "resolve_", "_call_blob"},
    {"wrong_method*_stub", "wrong_method", "_blob"},
    /* Stubs have the names that JDK 25 gave them. */
    {"_data_cache_*", "data_cache_", ""},
    {"atomic_*_ptr", "atomic_", "_long"},
    {"native *_reference_get0)", "", "_reference_get"}, /* JDK 26 also has one that never runs */
    {"native method entry point*", "method entry point", ""},
};

/* After those, by the whole name. */
static const struct alias {
    const char *pattern, *name;
} aliases[] = {
    {"I2C/C2I adapters*", "I2C/C2I adapters"}, /* without the signature or address */
    {"polling_page_*", "SafepointBlob"},
    {"ic_miss_stub", "ic_miss_blob"},
    {"jfr_write_checkpoint", "jfr_write_checkpoint_blob"},
    {"jfr_return_lease", "jfr_return_lease_blob"},
    {"orderaccess_fence", "fence"},
    {"nmethod_entry_barrier", "method_entry_barrier"},
    {"Cont thaw", "cont_thaw"},
    {"Cont thaw return barrier", "cont_returnBarrier"},
    {"Cont thaw return barrier exception", "cont_returnBarrierExc"},
    {"implEncode", "base64_encodeBlock"},
    {"implDecode", "base64_decodeBlock"},
    {"float16ToFloat", "hf2f"},
    {"floatToFloat16", "f2hf"},
    {"libmFmod", "fmod"},
    {"libmSin", "dsin"},
    {"libmCos", "dcos"},
    {"libmTan", "dtan"},
    {"libmExp", "dexp"},
    {"libmPow", "dpow"},
    {"libmLog", "dlog"},
    {"libmLog10", "dlog10"},
    {"sin", "dsin"},
    {"cos", "dcos"},
    {"tan", "dtan"},
    {"exp", "dexp"},
    {"pow", "dpow"},
    {"log", "dlog"},
    {"log10", "dlog10"},
    /* No jint or jlong: JDK 17 and 21 give those two names to the copies of references too. */
    {"jbyte_disjoint_arraycopy_avx3", "jbyte_disjoint_arraycopy"},
    {"jbyte_conjoint_arraycopy_avx3", "jbyte_arraycopy"},
    {"jshort_disjoint_arraycopy_avx3", "jshort_disjoint_arraycopy"},
    {"jshort_conjoint_arraycopy_avx3", "jshort_arraycopy"},
};

/* fnmatch would follow the JVM's locale, and convert each name to wide characters. */
static bool matches(const char *name, const char *pattern) {
    for (; *pattern != '*'; name++, pattern++)
        if (*name != *pattern || !*name)
            return *name == *pattern;
    for (; *name; name++)
        if (matches(name, pattern + 1))
            return true;
    return !pattern[1];
}

bool matches_any(const char *name, const char *const *patterns) {
    while (*patterns && !matches(name, *patterns))
        patterns++;
    return *patterns != NULL;
}

static void apply(const struct rename *rename, char name[STUB_NAME_SIZE]) {
    char renamed[STUB_NAME_SIZE];
    int length = (int)(strlen(name) - (strlen(rename->pattern) - 1));
    snprintf(renamed, sizeof renamed, "%s%.*s%s", rename->before, length,
             name + strcspn(rename->pattern, "*"), rename->after);
    memcpy(name, renamed, sizeof renamed);
}

void format_stub(char out[STUB_NAME_SIZE], const char *hotspot_name) {
    char renamed[STUB_NAME_SIZE];
    snprintf(renamed, sizeof renamed, "%s", hotspot_name);
    for (size_t i = 0; i < COUNT_OF(renames); i++)
        if (matches(renamed, renames[i].pattern))
            apply(&renames[i], renamed);
    const char *name = renamed;
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (matches(renamed, aliases[i].pattern))
            name = aliases[i].name;
    format_identifier(out, STUB_NAME_SIZE, name);
}
