#include "jvmti/agent/tracing/slots.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "jvmti/agent/names.h"
#include "jvmti/agent/vector.h"

struct method_slot method_slots[METHOD_SLOTS];
struct method_table *method_table;

static uint16_t by_name[2 * METHOD_SLOTS]; /* a slot plus one */
static uint16_t slot_count;

static uint16_t *place_of(const char *name) {
    for (uint64_t i = hash_name(name);; i++) {
        uint16_t *place = &by_name[i % COUNT_OF(by_name)];
        if (!*place || strcmp(method_slots[*place - 1].name, name) == 0)
            return place;
    }
}

int32_t slot_find(const char *name) {
    return *place_of(name) - 1;
}

int32_t slot_take(const char *name) {
    uint16_t *place = place_of(name);
    char *copy = !*place && slot_count < METHOD_SLOTS ? strdup(name) : NULL;
    if (copy) {
        method_slots[slot_count] = (struct method_slot){.name = copy, .slow_ns = INT64_MAX};
        *place = ++slot_count;
    }
    return *place - 1;
}

/* It is inaccessible until it is unlocked, or a JVM under mlockall would fill it. */
static bool map_table(int fd) {
    size_t size = sizeof *method_table;
    void *table = mmap(NULL, size, PROT_NONE, MAP_SHARED, fd, 0);
    if (table == MAP_FAILED)
        return false;
    munlock(table, size);
    madvise(table, size, MADV_DONTDUMP);
    if (mprotect(table, size, PROT_READ | PROT_WRITE) != 0 ||
        (method_table &&
         mremap(table, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, method_table) == MAP_FAILED)) {
        munmap(table, size);
        return false;
    }
    method_table = method_table ?: table;
    return true;
}

/* Sealed, so that neither side can make the other fault. */
int method_table_renew(void) {
    int fd = memfd_create("stubscope-counts", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || (ftruncate(fd, sizeof *method_table) == 0 &&
                   fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0 && map_table(fd)))
        return fd;
    close(fd);
    return -1;
}
