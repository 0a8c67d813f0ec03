#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A symbol that would be longer stays mangled. */
#define DEMANGLED_MAX 16384

enum demangling {
    WITHOUT_PARAMETERS, /* as in perf */
    WITH_PARAMETERS,
};

bool is_mangled(const char *name);

/* Without what gcc appends to a part or a copy of a C function, as in "f.constprop.0.isra.0". */
size_t length_without_clone(const char *name);

/* A symbol as people read it, for g_free: C++ and Rust demangled, and without a version such as
 * "@@GLIBC_2.34". */
char *demangle(const char *symbol, enum demangling style);
