/* Uses both installed libraries: prints the CRC32 of "123456789", and the name of what made it. */
#include <stdio.h>
#include <stubscope/perfmap.h>
#include <stubscope/stub_routines.h>

int main(void) {
    struct perfmap *map;
    struct stubgen *generator;
    if (perfmap_open(NULL, &map) < 0 || stubgen_open(map, NULL, &generator) < 0 ||
        stubgen_generate_routines(generator, STUB_PHASE_INITIAL) < 0)
        return 1;

    stub_crc *crc32 = stubgen_routines(generator)->updateBytesCRC32;
    struct perfmap_range range;
    char name[64];
    if (perfmap_lookup(map, (const void *)crc32, &range, name, sizeof name) < 0)
        return 1;
    printf("%08x %s\n", crc32(0, "123456789", 9), name);

    stubgen_close(generator);
    perfmap_close(map);
    return 0;
}
