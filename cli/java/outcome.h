/* What a method's run gave, as text or, with --json, as objects. */
#pragma once

#include <stubscope/interpreter.h>

void print_java_result(const struct stub_method *method, union stub_value result);
/* Text goes to standard error, laid out as Java's. `source_file` may be NULL. */
void print_java_exception(const struct stub_exception *exception, const char *source_file);
/* Every template, the busiest first. Text leaves out those that never ran. */
void print_bytecode_counts(const struct stub_interpreter *interpreter);
