/* remapping WHAT MODULE [await] runs code in anonymous memory that lies where a file's text was:
 *   program, library, module   a copy of all the text of itself, of libc, or of MODULE
 *   part                       a copy of the end of its own text
 *   child                      a copy of its own text that a forked child has made
 *   unloaded                   other code, in the place of MODULE
 * With "await", it waits for the end of its input before it runs the code. */
#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ALL_RIGHTS (PROT_READ | PROT_WRITE | PROT_EXEC)

typedef void spinner(void);
spinner spin_in_copy;

struct text {
    uintptr_t function;
    char *start;
    size_t size;
};

static int find_text(struct dl_phdr_info *file, __attribute__((unused)) size_t size, void *data) {
    struct text *text = data;
    uintptr_t page = (uintptr_t)getpagesize();
    for (int i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        uintptr_t start = file->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || text->function - start >= segment->p_memsz)
            continue;
        text->start = (char *)(start / page * page);
        text->size = (start % page + segment->p_memsz + page - 1) / page * page;
    }
    return 0;
}

static struct text text_of(uintptr_t function) {
    struct text text = {.function = function};
    dl_iterate_phdr(find_text, &text);
    return text;
}

static char *map_code(char *address, size_t size) {
    char *code = mmap(address, size, ALL_RIGHTS,
                      MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
    if (code == MAP_FAILED)
        exit(1);
    return code;
}

/* mremap lets text replace itself while it runs. The kernel reports the mprotect. */
static void remap(struct text text) {
    char *copy = memcpy(map_code(NULL, text.size), text.start, text.size);
    __builtin___clear_cache(copy, copy + text.size);
    if (mremap(copy, text.size, text.size, MREMAP_MAYMOVE | MREMAP_FIXED, text.start) ==
            MAP_FAILED ||
        mprotect(text.start, text.size, PROT_READ | PROT_EXEC) != 0)
        exit(1);
}

static void take_place_of(void *module, struct text text) {
    char *kept = memcpy(map_code(NULL, text.size), text.start, text.size);
    dlclose(module);
    memcpy(map_code(text.start, text.size), kept, text.size);
    __builtin___clear_cache(text.start, text.start + text.size);
}

static void spin_in_libc(void) {
    for (int i = 0; i < 100000; i++)
        drand48();
}

int main(int argc, char **argv) {
    void *module = argc > 2 ? dlopen(argv[2], RTLD_NOW) : NULL;
    if (!module)
        return 2;
    const char *what = argv[1];
    bool of_module = strcmp(what, "module") == 0 || strcmp(what, "unloaded") == 0;
    bool of_libc = strcmp(what, "library") == 0;
    spinner *spin = of_module ? (spinner *)dlsym(module, "spin_in_copy") : spin_in_copy;
    struct text text = text_of(of_libc ? (uintptr_t)dlsym(RTLD_NEXT, "drand48") : (uintptr_t)spin);
    if (strcmp(what, "child") == 0 && fork() != 0)
        return wait(NULL) < 0;
    if (strcmp(what, "part") == 0) {
        size_t skipped = text.function - (uintptr_t)text.start;
        text.start += skipped;
        text.size -= skipped;
    }
    if (strcmp(what, "unloaded") == 0)
        take_place_of(module, text);
    else
        remap(text);
    puts("ready");
    fflush(stdout);
    if (argc > 3)
        getchar();
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        (of_libc ? spin_in_libc : spin)();
    return 0;
}
