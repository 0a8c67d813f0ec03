/* bcc, bpftrace and newer builds of perf print a C++ function with its return type and parameters.
 * The symbolizer keeps only the parameters, and only of overloads. */
#pragma once

#include "profile/model/profile.h"

/* Renames frames as the symbolizer would. Text tells only of the overloads that it holds. */
void shorten_cpp_names(struct profile *profile);
