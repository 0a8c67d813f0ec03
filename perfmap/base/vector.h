/* An array that grows. Inside a host, running out of memory must lose data and not abort. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Whether there was memory to append the item. */
#define VECTOR_APPEND(vector, ...)                                                        \
    ({                                                                                    \
        __auto_type self = &(vector);                                                     \
        if (self->count == self->capacity)                                                \
            self->items = vector_grow(self->items, &self->capacity, sizeof *self->items); \
        bool fits = self->items && self->count < self->capacity;                          \
        if (fits)                                                                         \
            self->items[self->count++] = (__VA_ARGS__);                                   \
        fits;                                                                             \
    })

/* Gives a new vector room for just that many, if there is memory. */
#define VECTOR_RESERVE(vector, wanted)                                               \
    ({                                                                               \
        __auto_type empty = &(vector);                                               \
        size_t room = (wanted);                                                      \
        empty->items = room ? reallocarray(NULL, room, sizeof *empty->items) : NULL; \
        empty->capacity = empty->items ? room : 0;                                   \
    })

#define VECTOR_SORT(vector, compare)                                                         \
    ((vector).count ? qsort((vector).items, (vector).count, sizeof *(vector).items, compare) \
                    : (void)0)

#define VECTOR_FREE(vector) (free((vector).items), (vector) = (__typeof__(vector)){0})

static inline void *vector_grow(void *items, size_t *capacity, size_t item_size) {
    size_t wanted = *capacity ? *capacity * 2 : 64;
    void *grown = reallocarray(items, wanted, item_size);
    if (!grown)
        return items;
    *capacity = wanted;
    return grown;
}

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
