/* An array that grows. Inside a JVM, running out of memory costs detail and never the process. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#define VECTOR(type)  \
    struct {          \
        type *items;  \
        size_t count; \
        size_t room;  \
    }

/* Whether there was memory to append the item. */
#define VECTOR_APPEND(vector, ...)                                                    \
    ({                                                                                \
        __auto_type self = &(vector);                                                 \
        if (self->count == self->room)                                                \
            self->items = vector_grow(self->items, &self->room, sizeof *self->items); \
        bool fits = self->count < self->room;                                         \
        if (fits)                                                                     \
            self->items[self->count++] = (__VA_ARGS__);                               \
        fits;                                                                         \
    })

static inline void *vector_grow(void *items, size_t *room, size_t item_size) {
    size_t wanted = *room ? *room * 2 : 64;
    void *grown = reallocarray(items, wanted, item_size);
    if (!grown)
        return items;
    *room = wanted;
    return grown;
}

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
