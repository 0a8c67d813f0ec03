/* A JIT that tells only gdb of its code, which it takes from a relocatable or a linked object.
 *
 * Usage: registering_jit OBJECT STEP...
 *   first, other   registers the code under names that begin so, in the same place and entry
 *   run=MS         runs it, from run_first or run_other
 *   churn=US       takes turns with the two names for 600 ms
 *   map            writes a perf map too
 *   damage         puts bad entries before its own, and a cycle behind it
 *   fork           goes on in a child
 *   tell           prints the address of the entry function
 *   library=PATH   goes on in a copy of this program that is a library, with its own list */
#include <dlfcn.h>
#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ROOM (1 << 20)

struct entry {
    struct entry *next, *previous;
    const void *object;
    uint64_t size;
};

static volatile struct {
    uint32_t version, action;
    struct entry *relevant, *first;
} __jit_debug_descriptor = {.version = 1};

static _Alignas(8) char object[ROOM];
static struct entry own = {.object = object};
static long (*generated)(long);
static Elf64_Shdr *names;
static bool is_other;

static void place_symbols(const Elf64_Shdr *table, const Elf64_Shdr *sections, uint64_t shift) {
    Elf64_Sym *symbol = (Elf64_Sym *)(object + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *symbol; i++) {
        symbol[i].st_value += shift;
        if (strcmp(object + names->sh_offset + symbol[i].st_name, "first_entry") == 0)
            generated = (long (*)(long))(symbol[i].st_value +
                                         (shift ? 0 : sections[symbol[i].st_shndx].sh_addr));
    }
}

static void load(const char *path) {
    FILE *file = fopen(path, "re");
    own.size = fread(object, 1, ROOM, file);
    fclose(file);
    char *code = mmap(NULL, ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)object;
    Elf64_Shdr *sections = (Elf64_Shdr *)(object + header->e_shoff);
    for (Elf64_Shdr *each = sections; each < sections + header->e_shnum; each++) {
        if (each->sh_flags & SHF_EXECINSTR)
            memcpy(code + each->sh_offset, object + each->sh_offset, each->sh_size);
        if (each->sh_flags & SHF_ALLOC)
            each->sh_addr = (uint64_t)code + each->sh_offset;
        if (each->sh_type == SHT_SYMTAB) {
            names = &sections[each->sh_link];
            place_symbols(each, sections, header->e_type == ET_REL ? 0 : (uint64_t)code);
        }
    }
    __builtin___clear_cache(code, code + ROOM);
    mprotect(code, ROOM, PROT_READ | PROT_EXEC);
}

static void publish(bool other) {
    __jit_debug_descriptor.first = NULL;
    char *start = object + names->sh_offset;
    for (char *name;
         other != is_other && (name = memmem(start, names->sh_size, other ? "first" : "other", 5));)
        memcpy(name, other ? "other" : "first", 5); // NOLINT(bugprone-not-null-terminated-result)
    is_other = other;
    __sync_synchronize();
    __jit_debug_descriptor.first = &own;
}

static long microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static __attribute__((noinline)) void run_first(long end) {
    while (microseconds() < end)
        generated(10000);
}

static __attribute__((noinline)) void run_other(long end) {
    while (microseconds() < end)
        generated(10001);
}

static void run(long time) {
    (is_other ? run_other : run_first)(microseconds() + time);
}

static void damage(void) {
    static char cut[200];
    static struct entry bad[] = {
        {&bad[1], NULL, cut, sizeof cut},
        {&bad[2], NULL, object, (uint64_t)1 << 62},
        {&bad[3], NULL, (const void *)8, 4096},
        {&own, NULL, NULL, 0},
    };
    memcpy(cut, object, sizeof cut);
    own.next = &bad[1];
    __jit_debug_descriptor.first = bad;
}

static void write_map(void) {
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "we");
    fprintf(map, "%lx %x from_the_map\n", (uintptr_t)generated & -(uintptr_t)4096, 4096);
    fclose(map);
}

int take_steps(const char *path, char **step);
int take_steps(const char *path, char **step) {
    load(path);
    for (; *step; step++) {
        const char *value = strchr(*step, '=');
        long number = value ? strtol(++value, NULL, 10) : 0;
        if (strcmp(*step, "first") == 0 || strcmp(*step, "other") == 0) {
            publish(**step == 'o');
        } else if (strncmp(*step, "run=", 4) == 0) {
            run(number * 1000);
        } else if (strncmp(*step, "churn=", 6) == 0) {
            for (long end = microseconds() + 600000; microseconds() < end; run(number))
                publish(!is_other);
        } else if (strcmp(*step, "map") == 0) {
            write_map();
        } else if (strcmp(*step, "damage") == 0) {
            damage();
        } else if (strcmp(*step, "tell") == 0) {
            printf("%lx %d\n", (uintptr_t)generated, getpid());
            fflush(stdout);
        } else if (strcmp(*step, "fork") == 0) {
            if (fork())
                return wait(NULL) < 0;
        } else {
            int (*in_library)(const char *, char **) = dlsym(dlopen(value, RTLD_NOW), "take_steps");
            return in_library(path, step + 1);
        }
    }
    return 0;
}

int main(int count, char **arguments) {
    return count < 2 || take_steps(arguments[1], arguments + 2);
}
