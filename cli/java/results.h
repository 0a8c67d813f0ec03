/* Prints a method's result, its exception and the bytecode counts, as text or as JSON. */
#pragma once

#include <stubscope/interpreter.h>

void print_java_result(const struct stub_method *method, union stub_value result);
/* Text goes to standard error, in java's format. `source_file` may be NULL. */
void print_java_exception(const struct stub_exception *exception, const char *source_file);
/* Every template, the most executed first. Text omits those that never ran. */
void print_bytecode_counts(const struct stub_interpreter *interpreter);
