#include "jvmti/agent/tracing/slots.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "jvmti/agent/vector.h"

struct method_slot method_slots[METHOD_SLOTS];
struct method_table *method_table;

static uint16_t by_name[2 * METHOD_SLOTS]; /* a slot plus one */
static uint16_t slot_count;

/* FNV-1a */
uint64_t hash_name(const char *name) {
    uint64_t hash = 0xcbf29ce484222325;
    while (*name)
        hash = (hash ^ (uint8_t)*name++) * 0x100000001b3;
    return hash;
}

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

/* Sealed, so that neither side can make the other fault. */
int method_table_renew(void) {
    size_t size = sizeof *method_table;
    int fd = memfd_create("stubscope-counts", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *table = MAP_FAILED;
    if (fd >= 0 && ftruncate(fd, (off_t)size) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
        table = mmap(method_table, size, PROT_READ | PROT_WRITE,
                     MAP_SHARED | (method_table ? MAP_FIXED : 0), fd, 0);
    if (table == MAP_FAILED) {
        if (fd >= 0)
            close(fd);
        return -1;
    }
    madvise(table, size, MADV_DONTDUMP);
    method_table = table;
    return fd;
}
