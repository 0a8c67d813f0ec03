/* Formats the JVM's names as UTF-8. Each result is terminated, and truncated at a whole character.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The most that a method's or a file's name takes. */
#define JAVA_NAME_SIZE 4096

/* From Java's modified UTF-8. */
void format_name(char *out, size_t size, const char *name);

/* "java/util/Map$Entry", up to its end or a semicolon, gives "java.util.Map$Entry". */
void format_class(char *out, size_t size, const char *name);

/* "Ljava/util/HashMap;" and "get" give "java.util.HashMap.get". */
void format_method(char *out, size_t size, const char *class_signature, const char *method);

enum parameter_style {
    PARAMETERS_NONE,
    PARAMETERS_SIMPLE,    /* "(int[], Date)" */
    PARAMETERS_QUALIFIED, /* "(int[], java.sql.Date)" */
};

/* Appends the parameters of a descriptor, such as "([ILjava/sql/Date;)V", to the name in `out`. */
void append_parameters(char *out, size_t size, const char *descriptor, enum parameter_style style);

/* With the class's package for a folder: "java/util/HashMap.java". */
void format_source_file(char *out, size_t size, const char *class_signature, const char *file);

/* "method entry point (kind = native)" gives "method_entry_point_native", which needs no quoting.
 */
void format_identifier(char *out, size_t size, const char *text);

uint64_t hash_name(const char *name);
