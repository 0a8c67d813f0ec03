/* The names of the kernel that a recording was made on, from kallsyms. */
#pragma once

#include <stdio.h>

#include "profile/model/cause.h"
#include "profile/process/recording_info.h"

struct kernel_symbols;

struct kernel_symbols *kernel_symbols_read(const struct recording_info *recording);
/* The same from a given list, of the running kernel or of another. `file` may be NULL. */
struct kernel_symbols *kernel_symbols_parse(FILE *file, bool running,
                                            const struct recording_info *recording);
void kernel_symbols_free(struct kernel_symbols *kernel);

/* The name, or NULL with the cause. */
const char *kernel_symbols_find(struct kernel_symbols *kernel, uint64_t address, enum cause *cause);

/* False outside the kernel proper, where code comes and goes. */
bool kernel_symbols_are_fixed_at(const struct kernel_symbols *kernel, uint64_t address);
