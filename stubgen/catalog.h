/* The descriptors of a generator, by index, symbol and start address. */
#pragma once

#include <stubscope/stub_routines.h>

/* How stub_exercise calls a routine. */
enum stub_call_shape {
    SHAPE_NOT_CALLABLE,
    SHAPE_FLUSH,
    SHAPE_CPU_INFO,
    SHAPE_CALL_STUB,
    SHAPE_ATOMIC,
    SHAPE_FENCE,
    SHAPE_CRC,
    SHAPE_ARRAYCOPY,
    SHAPE_FILL,
    SHAPE_FIXED_COPY,
    SHAPE_ADAPTER,
};

struct stub_shape {
    enum stub_call_shape call;
    enum stub_element element;
};

/* One allocation, with all that the descriptor points to. */
struct stub {
    struct stub_descriptor descriptor;
    struct stub_shape shape;
    struct stub *next_by_symbol;
    struct stub *next_by_begin;
    struct stub_note notes[];
};

/* Slot i holds the stub of index i + 1, and the heads of two hash chains. */
struct catalog_slot {
    struct stub *stub;
    struct stub *by_symbol;
    struct stub *by_begin;
};

struct catalog {
    struct catalog_slot *slots;
    size_t count;
    size_t capacity;
};

/* Call it before publishing, so that stubgen_catalog_add cannot fail afterwards. */
bool stubgen_catalog_reserve(struct catalog *catalog, size_t more);
/* Takes ownership of the stub. */
void stubgen_catalog_add(struct catalog *catalog, struct stub *stub);
void stubgen_catalog_done(struct catalog *catalog);
