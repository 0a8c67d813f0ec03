/* Turns the JVM's spellings into ours. Each result is terminated, and cut to fit at a character. */
#pragma once

#include <stddef.h>

/* "Ljava/util/HashMap;" and "get" give "java.util.HashMap.get". */
void spell_method(char *out, size_t size, const char *class_signature, const char *method);

/* With the class's package for a folder: "java/util/HashMap.java". */
void spell_source_file(char *out, size_t size, const char *class_signature, const char *file);

/* "method entry point (kind = native)" gives "method_entry_point_native", which needs no quoting.
 */
void spell_identifier(char *out, size_t size, const char *text);
