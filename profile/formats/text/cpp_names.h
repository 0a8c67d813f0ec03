/* bcc, bpftrace and newer builds of perf print a C++ function with its return type and parameters.
 * The symbolizer keeps only the parameters, and only of overloads. */
#pragma once

#include "profile/model/profile.h"

/* Renames functions as the symbolizer would. Only overloads that are in the text can be known. */
void shorten_cpp_names(struct profile *profile);
