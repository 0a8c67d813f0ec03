#include "jvmti/agent/method_cache.h"

#include <stdlib.h>
#include <string.h>

#include "jvmti/agent/classes.h"
#include "jvmti/agent/vm_structs.h"

#define BUCKETS 32768
#define BYTES_MAX (2 << 20)
/* No table says what a jmethodID is. From JDK 26 it is an index, and must not be dereferenced. */
#define LAST_JDK_WITH_POINTER_IDS 25

static struct method *buckets[BUCKETS];
static struct method *newest;
static size_t bytes;
static bool ids_are_pointers;

void method_cache_open(void) {
    unsigned version = vm_major_version();
    ids_are_pointers = version != 0 && version <= LAST_JDK_WITH_POINTER_IDS;
}

/* An id outlives the redefinition of its class, and no event reports one. But it is the address of
 * a word, never freed, that points to the method's present version. */
static uintptr_t version_of(jmethodID id) {
    return ids_are_pointers ? *(const volatile uintptr_t *)id : 0;
}

/* What JVMTI allocates for us. */
struct description {
    jclass holder;
    char *name;
    char *descriptor;
    char *class_signature;
    char *file;
    jvmtiLineNumberEntry *lines;
    jint line_count;
};

/* The reference to the class is local to the event, and is freed with it. */
static jvmtiError describe(jvmtiEnv *jvmti, jmethodID id, struct description *out) {
    jvmtiError error = (*jvmti)->GetMethodDeclaringClass(jvmti, id, &out->holder);
    if (!error)
        error = (*jvmti)->GetClassSignature(jvmti, out->holder, &out->class_signature, NULL);
    if (!error)
        error = (*jvmti)->GetMethodName(jvmti, id, &out->name, &out->descriptor, NULL);
    if (!error && (*jvmti)->GetSourceFileName(jvmti, out->holder, &out->file) == JVMTI_ERROR_NONE &&
        (*jvmti)->GetLineNumberTable(jvmti, id, &out->line_count, &out->lines) != JVMTI_ERROR_NONE)
        out->line_count = 0;
    return error;
}

static int by_bytecode_index(const void *left, const void *right) {
    const struct method_line *a = left, *b = right;
    return a->bytecode_index - b->bytecode_index;
}

static struct method *method_new(const struct description *description, uintptr_t version) {
    char name[JAVA_NAME_SIZE];
    char file[JAVA_NAME_SIZE] = "";
    format_method(name, sizeof name, description->class_signature, description->name);
    classes_add_parameters(description->holder, version, description->descriptor, name);
    if (description->file)
        format_source_file(file, sizeof file, description->class_signature, description->file);
    size_t count = (size_t)description->line_count;
    size_t size = sizeof(struct method) + count * sizeof(struct method_line) + strlen(name) + 1 +
                  strlen(file) + 1;
    struct method *method = malloc(size);
    if (!method)
        return NULL;
    bytes += size;
    method->line_count = count;
    for (size_t i = 0; i < count; i++)
        method->lines[i] = (struct method_line){(uint16_t)description->lines[i].start_location,
                                                (uint16_t)description->lines[i].line_number};
    qsort(method->lines, count, sizeof *method->lines, by_bytecode_index);
    char *strings = (char *)(method->lines + count);
    method->name = strcpy(strings, name);
    method->file = *file ? strcpy(strings + strlen(name) + 1, file) : NULL;
    return method;
}

static struct method **bucket_of(jmethodID id) {
    return &buckets[((uintptr_t)id * 0x9e3779b97f4a7c15U >> 32) % BUCKETS];
}

const struct method *method_cache_get(jvmtiEnv *jvmti, jmethodID id) {
    if (!id)
        return NULL;
    uintptr_t version = version_of(id);
    struct method **bucket = bucket_of(id);
    const struct method *latest = *bucket;
    while (latest && latest->id != id)
        latest = latest->next;
    if (latest && latest->version == version)
        return latest;

    struct description description = {0};
    struct method *method =
        describe(jvmti, id, &description) ? NULL : method_new(&description, version);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)description.name);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)description.descriptor);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)description.class_signature);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)description.file);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)description.lines);
    if (method) {
        method->id = id;
        method->version = version;
        method->next = *bucket;
        method->older = newest;
        newest = *bucket = method;
    }
    return method;
}

void method_cache_trim(void) {
    if (!ids_are_pointers || bytes > BYTES_MAX)
        method_cache_clear();
}

void method_cache_clear(void) {
    while (newest) {
        struct method *method = newest;
        newest = method->older;
        *bucket_of(method->id) = NULL;
        free(method);
    }
    bytes = 0;
}

/* A method's prologue has a negative index, and counts as its first line. */
uint32_t method_line(const struct method *method, jint bytecode_index) {
    if (method->line_count == 0)
        return 0;
    size_t low = 0;
    for (size_t high = method->line_count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (method->lines[middle].bytecode_index <= bytecode_index)
            low = middle;
        else
            high = middle;
    }
    return method->lines[low].line;
}
