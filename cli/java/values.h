/* Java's values from the command line, and as System.out.println and Arrays.toString print them. */
#pragma once

#include <glib.h>
#include <stubscope/interpreter.h>

/* An array is "[1, 2]", "1,2" or "null", and is made on the interpreter's heap. Gives -EINVAL for
 * text that is no value of the type, and -ENOMEM for a full heap. */
int parse_java_value(struct stub_interpreter *interpreter, struct stub_java_type type,
                     const char *text, union stub_value *value);

/* Prints nothing for void. A char may be the zero byte. */
void print_java_value(FILE *out, struct stub_java_type type, union stub_value value);

/* "int[]", for g_free */
char *java_type_text(struct stub_java_type type);
