#pragma once

/* A symbol that would be longer stays mangled. */
#define DEMANGLED_MAX 16384

/* A symbol as people read it, for g_free: C++ and Rust demangled, without parameters as in perf,
 * and without a version such as "@@GLIBC_2.34". */
char *demangle(const char *symbol);
