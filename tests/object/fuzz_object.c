/* Any bytes as an object: all its functions are published and then retired, or none is. */
#include <stubscope/perfmap.h>

#include "tests/support/fuzz.h"

static uint64_t live_symbols(struct perfmap *map) {
    struct perfmap_stats stats = {.size = sizeof stats};
    perfmap_get_stats(map, &stats);
    return stats.live_symbols;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct perfmap *map;
    struct perfmap_options options = {.size = sizeof options, .sinks = PERFMAP_SINK_GDB};
    if (!map && perfmap_open(&options, &map) < 0)
        __builtin_trap();
    struct perfmap_section sections[8];
    for (uint32_t i = 0; i < 8; i++)
        sections[i] = (struct perfmap_section){i + 1, NULL, (void *)((uintptr_t)(i + 1) << 16)};
    /* A linked file takes no sections. */
    for (size_t count = 0; count <= 8; count += 8) {
        struct perfmap_object object = {.size = sizeof object,
                                        .elf = data,
                                        .elf_size = size,
                                        .sections = sections,
                                        .section_count = count,
                                        .bias = 1 << 24,
                                        .flags = PERFMAP_UNWIND_FOR_TOOLS};
        struct perfmap_published_object *published = NULL;
        perfmap_publish_object(map, &object, &published);
        if (perfmap_retire_object(map, published) < 0 || live_symbols(map))
            __builtin_trap();
    }
    return 0;
}
