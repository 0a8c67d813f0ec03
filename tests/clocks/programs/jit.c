/* Usage: clocks-jit library|jitdump ROUNDS [CHILD'S OFFSET]
 * Gives one address a new name every few milliseconds, through libperfmap or in a jitdump of its
 * own. via_N always calls gen_N. With an offset, a child in a new time namespace goes on.
 * It ends with its input. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <stubscope/perfmap.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "profile/formats/jitdump_records.h"
#include "tests/clocks/programs/time_namespace.h"
#include "tests/published/builders.h"
#include "tests/support/count_down.h"

static struct perfmap *map;
static int dump;
static char *code;

/* The text keeps the compiler from merging callers. */
#define CALLER(number)                                         \
    __attribute__((noinline)) static void via_##number(void) { \
        ((void (*)(long))code)(5000000);                       \
        __asm__ volatile("" : : "r"(#number));                 \
    }
CALLER(0)
CALLER(1)
CALLER(2)
static void (*const callers[])(void) = {via_0, via_1, via_2};

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void append(const void *bytes, size_t size) {
    if (write(dump, bytes, size) != (ssize_t)size)
        abort();
}

static void open_dump(void) {
    g_autofree char *path = g_strdup_printf("jit-%d.dump", getpid());
    dump = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    struct jitdump_header header = {JITDUMP_MAGIC, 1, sizeof header, .time = now()};
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
        abort();
    append(&header, sizeof header);
}

static void publish(size_t number) {
    g_autofree char *name = g_strdup_printf("gen_%zu", number);
    g_autoptr(GByteArray) record = g_byte_array_new();
    if (map && perfmap_publish(map, name, code, sizeof count_down) < 0)
        abort();
    if (!map) {
        dump_load(record, now(), (uintptr_t)code, sizeof count_down, name);
        append(record->data, record->len);
    }
}

int main(int argc, char **argv) {
    code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc < 3 || code == MAP_FAILED)
        return 1;
    if (strcmp(argv[1], "jitdump") == 0)
        open_dump();
    else if (perfmap_open(NULL, &map) < 0)
        return 1;
    memcpy(code, count_down, sizeof count_down);
    __builtin___clear_cache(code, code + sizeof count_down);
    publish(0);
    if (argc > 3 && !make_time_namespace(argv[3], "0 0"))
        return 1;
    if (argc > 3 && fork() > 0)
        return wait(NULL) < 0;
    printf("%d\n", getpid());
    fflush(stdout);
    for (size_t round = 0, rounds = strtoul(argv[2], NULL, 10); round < rounds; round++) {
        callers[round % G_N_ELEMENTS(callers)]();
        publish((round + 1) % G_N_ELEMENTS(callers));
    }
    getchar();
    return 0;
}
