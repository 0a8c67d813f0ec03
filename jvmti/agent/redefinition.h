/*
 * A redefined class gets new methods, and no event says so. ClassFileLoadHook comes before they
 * exist, and makes the JVM parse what it would take from its CDS archive. But all agents call the
 * JVM through one table of functions, so the two that redefine are wrapped there.
 */
#pragma once

#include <jvmti.h>

/* From now on, brackets each redefinition by classes_begin_redefinition and its end. */
void redefinition_watch(jvmtiEnv *jvmti);

/* Does nothing if another agent has since wrapped our functions, and still calls them. */
void redefinition_unwatch(jvmtiEnv *jvmti);
