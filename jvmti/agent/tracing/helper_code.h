/* The bytecode of the helper classes, with the addresses of the agent's tables in it. */
#pragma once

#include <jni.h>

#include "classfile/writer.h"

#define PROBE "java/lang/StubscopeProbe"
#define UNSAFE "jdk/internal/misc/Unsafe"
#define OBJECT "Ljava/lang/Object;"
#define VALUE "J" OBJECT
#define FIRE "(I" VALUE VALUE VALUE VALUE VALUE VALUE VALUE VALUE ")V"

/* `id_offset` is that of the field Thread.tid. */
void write_probe_class(struct class_writer *w, jlong id_offset);
/* Takes the descriptors of its two methods. */
void write_point_class(struct class_writer *w, const char *entry, const char *exit);
