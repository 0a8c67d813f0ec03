#include "jvmti/agent/tracing/slots.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "jvmti/agent/names.h"
#include "perfmap/base/vector.h"

struct method_slot method_slots[METHOD_SLOTS];
struct method_table *method_table;

static struct time_block *blocks[TIME_BLOCKS];
static int table_fd = -1;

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

/* Where the kernel does not overcommit, touching a hole of a memfd can raise SIGBUS. */
static bool holes_are_safe(void) {
    char policy = '0';
    int fd = open("/proc/sys/vm/overcommit_memory", O_RDONLY | O_CLOEXEC);
    (void)!read(fd, &policy, 1);
    close(fd);
    return policy != '2';
}

/* Maps a part of the table, or private zeros while there is none, in place of `old` if that is not
 * NULL. It is inaccessible until it is unlocked, or a JVM under mlockall would fill it. */
static void *map_part(void *old, size_t offset, size_t size) {
    if (table_fd >= 0 && !holes_are_safe() && fallocate(table_fd, 0, (off_t)offset, (off_t)size))
        return NULL;
    int flags = table_fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    void *part = mmap(NULL, size, PROT_NONE, flags, table_fd, (off_t)offset);
    if (part == MAP_FAILED)
        return NULL;
    munlock(part, size);
    madvise(part, size, MADV_DONTDUMP);
    madvise(part, size, MADV_NOHUGEPAGE);
    if (mprotect(part, size, PROT_READ | PROT_WRITE) == 0 &&
        (!old || mremap(part, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, old) == old))
        return old ?: part;
    munmap(part, size);
    return NULL;
}

static struct time_block *map_block(size_t i) {
    return map_part(blocks[i], sizeof *method_table + i * sizeof **blocks, sizeof **blocks);
}

static bool map_table(void) {
    struct method_table *table = map_part(method_table, 0, sizeof *method_table);
    method_table = table ?: method_table;
    bool is_mapped = table;
    for (size_t i = 0; i < TIME_BLOCKS; i++)
        is_mapped &= !blocks[i] || map_block(i);
    return is_mapped;
}

/* Sealed, so that neither side can make the other fault. */
int method_table_open(void) {
    if (table_fd >= 0)
        return table_fd;
    table_fd = memfd_create("stubscope-counts", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (table_fd < 0 || ftruncate(table_fd, METHOD_TABLE_SIZE) != 0 ||
        fcntl(table_fd, F_ADD_SEALS, F_SEAL_SHRINK) != 0 || !map_table())
        method_table_close();
    return table_fd;
}

void method_table_close(void) {
    close(table_fd);
    table_fd = -1;
    if (method_table)
        map_table();
}

const struct time_block *slot_map_times(int32_t slot) {
    struct time_block **block = &blocks[slot / BLOCK_SLOTS];
    *block = *block ?: map_block((size_t)slot / BLOCK_SLOTS);
    if (*block)
        method_slots[slot].times = &(*block)->times[0][slot % BLOCK_SLOTS];
    return *block;
}
