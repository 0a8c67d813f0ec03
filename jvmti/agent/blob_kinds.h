/* Classifies generated code by the names that HotSpot gives it and its blob. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "jvmti/agent/stub_names.h"

enum blob_role {
    BLOB_IGNORED,   /* a compiler's scratch space, or a container of stubs with their own events */
    BLOB_CHANGING,  /* the JVM may add to it or free it */
    BLOB_PERMANENT, /* written once and never freed */
    BLOB_STUB,      /* permanent, and worth a probe */
    BLOB_INTERPRETER,
};

struct blob_kind {
    enum blob_role role;
    const char *group;
    char name[STUB_NAME_SIZE];
};

/* `blob_name` is that of the blob around the code, or NULL if the JVM's tables are missing. */
struct blob_kind blob_kind_of(const char *name, const char *blob_name);

/* HotSpot reports some stubs from the padding before their entry, or from a jump there that only
 * their failures take. A probe at that address would count nothing. */
size_t blob_entry_offset(const struct blob_kind *kind, const uint8_t *start, size_t size);

/* HotSpot reports its tables of constants as stubs too, and a probe's breakpoint would corrupt one.
 * So a stub counts as code only if it builds a frame, or is known by name. */
bool blob_is_known_code(const struct blob_kind *kind, const void *start, size_t size);

/* Whether the stub is only ever called, and reaches no safepoint and throws nothing, so that the
 * JVM never needs its return address. */
bool blob_is_leaf(const struct blob_kind *kind);
