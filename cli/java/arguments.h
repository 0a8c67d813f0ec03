/* A method's arguments, from the command line. */
#pragma once

#include <stubscope/interpreter.h>

#include "cli/command.h"

typedef struct java_arguments JavaArguments;

/* Takes a word for each parameter. An array is "[1, 2]", "1,2" or "null". */
enum exit_status java_arguments_parse(const struct stub_method *method, char **words,
                                      struct java_arguments **out);
/* Gives a value for each parameter. False if the arrays do not fit in the interpreter's heap. */
bool java_arguments_pass(const struct java_arguments *arguments,
                         struct stub_interpreter *interpreter, union stub_value *values);
void java_arguments_free(struct java_arguments *arguments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JavaArguments, java_arguments_free)
