/*
 * Retires the methods of unloaded classes. No event reports an unload on every JDK, so each class
 * is watched through a weak reference. By the time that shows, a method of another class may have
 * the same address, so each address has its owner on record.
 */
#pragma once

#include <jni.h>
#include <stubscope/perfmap.h>

struct watched_class;

/* NULL if memory ran out. */
struct watched_class *unloading_watch(JNIEnv *jni, jclass class);

/* Call it before the functions are published. `owner` is NULL for a class that is never unloaded.
 */
void unloading_assign(struct watched_class *owner, const struct perfmap_function *functions,
                      size_t count);

/* Hands over a class whose methods are assigned. Once the watched classes have doubled, it retires
 * those that are gone. The caller holds no lock. */
void unloading_add(JNIEnv *jni, struct watched_class *class);

/* Forgets all classes. No other thread may be in here. */
void unloading_close(JNIEnv *jni);
