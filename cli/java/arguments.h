/* A method's arguments, from the command line. */
#pragma once

#include <stubscope/interpreter.h>

#include "cli/command.h"

/* Takes a word and sets a value for each parameter. An array is "[1, 2]", "1,2" or "null", and is
 * allocated in the interpreter's heap. With no interpreter, arrays are only checked. */
enum exit_status parse_java_arguments(const struct stub_method *method, char **words,
                                      struct stub_interpreter *interpreter,
                                      union stub_value *values);
