/* Reads the dynamic section of an object that is loaded in this process. It calls no libc. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct loaded_object {
    uintptr_t base;
    const ElfW(Dyn) * dynamic;
};

/* Each is 0 or NULL if the object has no such entry or symbol. */
uintptr_t dynamic_value(struct loaded_object object, ElfW(Sxword) tag);
const void *dynamic_table(struct loaded_object object, ElfW(Sxword) tag);
void *dynamic_symbol(struct loaded_object object, const char *name);

/* The rest of the text, or NULL if it does not begin with the prefix. */
const char *behind_prefix(const char *text, const char *prefix);
