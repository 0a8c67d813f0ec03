/* JVMTI's callbacks for compiled methods. */
#pragma once

#include <jvmti.h>

/* Publishes the methods that are compiled, and from then on each new one. After classes_start,
 * which settles their names. */
void methods_start(jvmtiEnv *jvmti);

void JNICALL on_method_load(jvmtiEnv *jvmti, jmethodID id, jint size, const void *code,
                            jint map_length, const jvmtiAddrLocationMap *map, const void *records);
void JNICALL on_method_unload(jvmtiEnv *jvmti, jmethodID id, const void *code);

/* Once no callback runs: frees their memory. */
void methods_close(void);
