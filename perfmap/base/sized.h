/* Public structs that begin with their size, from callers built against any version. */
#pragma once

#include <errno.h>

#include "perfmap/base/buffer.h"

/* Members that the caller lacks read as zero; ones that we lack must be zero. */
static inline int read_sized(void *ours, size_t our_size, const size_t *theirs) {
    enum {
        LARGEST = 4096
    };
    if (*theirs < sizeof *theirs || *theirs > LARGEST)
        return -EINVAL;
    for (size_t i = our_size; i < *theirs; i++)
        if (((const uint8_t *)theirs)[i])
            return -EINVAL;
    memset(ours, 0, our_size);
    memcpy(ours, theirs, smaller(our_size, *theirs));
    return 0;
}
