/* Names and line tables by jmethodID. Asking the JVM for each inlined frame would cost far more.
 * The caller serializes all calls. */
#pragma once

#include <jvmti.h>
#include <stdint.h>

struct method {
    jmethodID id;
    uintptr_t version;    /* changes when its class is redefined */
    struct method *next;  /* in its bucket */
    struct method *older; /* in the whole cache */
    const char *name;
    const char *file; /* NULL if the class names no source file */
    size_t line_count;
    struct method_line {
        uint16_t bytecode_index;
        uint16_t line;
    } lines[]; /* by bytecode index */
};

/* After vm_structs_open. */
void method_cache_open(void);

/* NULL if the JVM no longer knows the method. Valid until the next method_cache_trim. */
const struct method *method_cache_get(jvmtiEnv *jvmti, jmethodID id);

/* Empties the cache if it is over its limit, or if redefinitions cannot be detected on this JDK. */
void method_cache_trim(void);
void method_cache_clear(void);

/* 0 if unknown. */
uint32_t method_line(const struct method *method, jint bytecode_index);
