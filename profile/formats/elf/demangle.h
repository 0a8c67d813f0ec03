#pragma once

#include <stdbool.h>

/* A symbol that would be longer stays mangled. */
#define DEMANGLED_MAX 16384

enum demangling {
    WITHOUT_PARAMETERS, /* as in perf */
    WITH_PARAMETERS,
};

bool is_mangled(const char *name);

/* A symbol as people read it, for g_free: C++ and Rust demangled, and without a version such as
 * "@@GLIBC_2.34". */
char *demangle(const char *symbol, enum demangling style);
