/* The names of the kernel that a recording was made on, from kallsyms. */
#pragma once

#include <stdio.h>

#include "profile/symbolizer/symbolizer.h"

struct kernel_symbols;

/* As far as the options tell. */
bool recorded_on_running_kernel(const struct symbolizer_options *options);

struct kernel_symbols *kernel_symbols_read(const struct symbolizer_options *options);
/* The same from a given list, of the running kernel or of another. `file` may be NULL. */
struct kernel_symbols *kernel_symbols_parse(FILE *file, bool running,
                                            const struct symbolizer_options *options);
void kernel_symbols_free(struct kernel_symbols *kernel);

/* The name, or NULL with the reason in *doubt. */
const char *kernel_symbols_find(struct kernel_symbols *kernel, uint64_t address, enum doubt *doubt);
