/*
 * Retires the methods of unloaded classes. No event reports an unload on every JDK, so each class
 * is watched through a weak reference. By the time that shows, a method of another class may have
 * the same address, so each address has its owner on record.
 */
#pragma once

#include <jni.h>
#include <stubscope/perfmap.h>

struct watched_class;

/* NULL if memory ran out. `redefined_klass` is 0 unless the methods may be freed before the class.
 */
struct watched_class *unloading_watch(JNIEnv *jni, jclass class, uintptr_t redefined_klass);

/* Call it before the functions are published. `owner` is NULL for a class that is never unloaded.
 */
void unloading_assign(struct watched_class *owner, const struct perfmap_function *functions,
                      size_t count);

/* Hands over a class whose methods are assigned. Once the watched classes have doubled, it sweeps.
 */
void unloading_add(JNIEnv *jni, struct watched_class *class, uint64_t time_ns);

/* Retires the methods of the classes that are gone, as of `time_ns`, or of now for 0. Neither this
 * nor unloading_add may be called with a lock held. */
void unloading_sweep(JNIEnv *jni, uint64_t time_ns);

/* Retires the methods that redefinitions have freed. Only under metadata_guard. */
void unloading_retire_replaced(uint64_t time_ns);

/* Forgets all classes. No other thread may be in here. */
void unloading_close(JNIEnv *jni);
