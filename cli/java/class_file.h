/* Reads a class file and picks the method that the user means. Failures are printed. */
#pragma once

#include <stubscope/interpreter.h>

#include "cli/command.h"

enum exit_status read_class_file(const char *path, struct stub_class **loaded);

/* `name` may end in a descriptor: "max(JJ)J". Without one, overloads are told apart by their
 * count of parameters. Fails unless the method can run and takes that many arguments. */
enum exit_status choose_method(const struct stub_class *loaded, const char *name,
                               size_t argument_count, const struct stub_method **chosen);
