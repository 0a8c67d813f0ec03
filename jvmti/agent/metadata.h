/*
 * Reads a class's methods from HotSpot's metadata. JVMTI would make an id for each method, which
 * the JVM never frees, and it lists neither the methods that the JVM adds nor obsolete ones.
 *
 * The caller serializes all calls, and keeps the class alive by a reference. That does not keep its
 * methods: a redefinition frees them. Where one may run, the reads must be guarded.
 */
#pragma once

#include <jvmti.h>
#include <stubscope/perfmap.h>

#include "jvmti/agent/names.h"
#include "jvmti/agent/vm_structs.h"
#include "perfmap/base/vector.h"

/* After vm_structs_open. False if the tables lack a field; nothing below may be called then. */
bool metadata_open(jvmtiEnv *jvmti);

/* The bytes that a Method takes. */
uint32_t metadata_method_size(void);

/* False until some agent takes a capability, whichever it is. */
bool metadata_may_be_redefined(void);

/* The ClassLoaderData, whose classes are unloaded together. Needs no serializing and no guard. */
uintptr_t metadata_loader_of(uintptr_t klass);

/* Until metadata_unguard, a bad address reads as zeros. False if there is no descriptor for it. */
bool metadata_guard(void);
void metadata_unguard(void);

/* One read that is guarded in the same way. Needs no serializing and no metadata_open. */
uint64_t metadata_peek(uintptr_t object, struct vm_field field);

/* A redefined class's old methods belong to a Klass of their own, for as long as one may run. */
struct class_version {
    uintptr_t klass;
    uintptr_t holder; /* the class itself */
};
typedef VECTOR(struct class_version) version_list;

/* Appends the old versions of all classes of the loader. Only under a guard. */
void metadata_list_old_versions(uintptr_t loader, version_list *versions);

typedef VECTOR(struct perfmap_line) line_list;

struct method_metadata {
    uintptr_t address; /* of the Method */
    uintptr_t bytecode;
    uint32_t bytecode_size;
    uintptr_t line_table, line_table_end; /* 0 if it has none */
    char name[JAVA_NAME_SIZE];            /* in modified UTF-8 */
};

/* The class of a Method; something else once the method is freed. */
uintptr_t metadata_holder_of(uintptr_t method);

size_t metadata_count_methods(uintptr_t klass);
uintptr_t metadata_method_at(uintptr_t klass, size_t index);
bool metadata_are_namesakes(uintptr_t klass, size_t index, size_t other);

/* In modified UTF-8. It lasts until the next call. */
const char *metadata_descriptor(uintptr_t method);

/* False if the method is abstract, or no longer there. */
bool metadata_read_method(struct class_version version, size_t index, struct method_metadata *out);

/* Appends the lines by bytecode index, in the class file's order. */
void metadata_read_lines(const struct method_metadata *method, const char *file, line_list *lines);
