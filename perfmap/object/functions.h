/* An object's functions, in the form that perfmap_publish_batch takes. */
#pragma once

#include "perfmap/debug/unwind.h"
#include "perfmap/object/dwarf.h"

struct object_function {
    uint64_t start, size;
    const char *name;
    char *cut_name; /* what `name` then points to */
    uint8_t binding;
    struct unwind *unwind; /* may be NULL */
    struct perfmap_details details;
};

struct object_functions {
    struct perfmap_symbol *symbols; /* by address, without overlap; one for each of `all` */
    VECTOR(struct object_function) all;
    VECTOR(struct perfmap_line) lines;
    VECTOR(struct perfmap_inline) inlines;
    struct elf_file elf;
    struct dwarf dwarf;
};

/* Free them also after a failure. They point into the object's bytes. */
int pm_object_functions_read(struct object_functions *out, const struct perfmap_object *object);
void pm_object_functions_free(struct object_functions *functions);
