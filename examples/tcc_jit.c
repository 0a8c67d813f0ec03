/* Runs a C program with libtcc: `tcc_jit program.c`. libtcc tells nobody the sizes of its
 * functions, or of static ones at all. So compile to an object, load that, and hand it to
 * libperfmap. */
#define _GNU_SOURCE
#include <libtcc.h>
#include <stdio.h>
#include <stdlib.h>
#include <stubscope/perfmap.h>
#include <sys/mman.h>
#include <unistd.h>

static TCCState *load(int output_type, const char *options, const char *path) {
    TCCState *tcc = tcc_new();
    tcc_set_options(tcc, options);
    if (tcc_set_output_type(tcc, output_type) < 0 || tcc_add_file(tcc, path) < 0)
        exit(1);
    return tcc;
}

int main(int argc, char **argv) {
    if (argc < 2)
        return fputs("usage: tcc_jit FILE [ARGUMENT...]\n", stderr), 2;
    int file = memfd_create("object", MFD_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    TCCState *compiler = load(TCC_OUTPUT_OBJ, "-xc", argv[1]);
    if (tcc_output_file(compiler, path) < 0)
        return 1;
    tcc_delete(compiler);
    TCCState *loader = load(TCC_OUTPUT_MEMORY, "-xb", path);
    void *entry = tcc_relocate(loader, TCC_RELOCATE_AUTO) ? NULL : tcc_get_symbol(loader, "main");
    if (!entry)
        return fputs("cannot link the program, or it has no main\n", stderr), 1;

    /* One function's address places the section that holds them all. */
    struct perfmap_section text = {.name = "main", .address = entry};
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    struct perfmap_object object = {.size = sizeof object,
                                    .elf = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0),
                                    .elf_size = size,
                                    .sections = &text,
                                    .section_count = 1};
    struct perfmap *map;
    struct perfmap_published_object *published;
    if (object.elf == MAP_FAILED || perfmap_open(NULL, &map) ||
        perfmap_publish_object(map, &object, &published))
        return fputs("cannot publish the program\n", stderr), 1;

    int status = ((int (*)(int, char **))entry)(argc - 1, argv + 1);
    perfmap_retire_object(map, published);
    tcc_delete(loader);
    perfmap_close(map);
    return status;
}
