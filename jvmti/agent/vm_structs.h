/* HotSpot describes its own data structures in exported tables, which are meant for debuggers. */
#pragma once

#include <jni.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct span {
    uintptr_t start;
    uintptr_t end;
};

static inline bool span_holds(struct span span, uintptr_t address) {
    return address >= span.start && address < span.end;
}

static inline bool spans_overlap(struct span a, struct span b) {
    return a.start < b.end && b.start < a.end;
}

/* Finds the tables in the library that implements `vm`. Without them every look-up below fails. */
void vm_structs_open(JavaVM *vm);

/* A member of a class. Its width comes from the tables, as it differs between versions. */
struct vm_field {
    uintptr_t offset; /* of a static member: its address */
    size_t width;
};

/* Leaves `field` as it was if the tables lack the member or its type. */
bool vm_find_field(const char *type, const char *name, struct vm_field *field);
bool vm_find_size(const char *type, size_t *size);

/* Zero-extended. `object` is 0 for a static member. */
static inline uint64_t vm_read(uintptr_t object, struct vm_field field) {
    uint64_t value = 0;
    memcpy(&value, (const void *)(object + field.offset), field.width);
    return value;
}

/* Whether the -XX flag exists and is on. */
bool vm_flag_is_on(const char *name);
/* A small number; 0 if there is no such flag. */
uint32_t vm_flag_number(const char *name);

/* 17 for JDK 17, but 25 for JDK 8, whose HotSpot had its own numbers; 0 if unknown. */
unsigned vm_major_version(void);

/* The string, if the address lies among the library's constants, and otherwise NULL. */
const char *vm_constant_string(uintptr_t address);

/* The library's variables. */
struct span vm_variables(void);
