/* Java's values as System.out.println and Arrays.toString print them. */
#pragma once

#include <glib.h>
#include <stubscope/interpreter.h>

/* Prints nothing for void. A char may be the zero byte. */
void print_java_value(FILE *out, struct stub_java_type type, union stub_value value);

/* "int[]", for g_free */
char *java_type_text(struct stub_java_type type);
