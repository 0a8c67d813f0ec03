/*
 * A process with several copies of libperfmap. It obeys one command a line, and answers "ok".
 *
 *   open PATH                  loads a copy; they are numbered from 0
 *   publish COPY SLOT NAME     names a function, and prints its address. NAME has C's escapes.
 *   call SLOT COUNT
 *   fork                       the child prints its pid, and obeys from then on
 */
#include <dlfcn.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stubscope/perfmap.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define COPIES_MAX 4
#define SLOT_SIZE 64
#define SLOTS 64

#ifdef __x86_64__
/* Counts down from 1024. */
static const uint8_t loop[] = {0xb8, 0x00, 0x04, 0x00, 0x00, 0xff, 0xc8, 0x75, 0xfc, 0xc3};
#else
static const uint8_t loop[] = {0x00, 0x80, 0x80, 0x52, 0x00, 0x04, 0x00, 0x71,
                               0xe1, 0xff, 0xff, 0x54, 0xc0, 0x03, 0x5f, 0xd6};
#endif

static struct copy {
    struct perfmap *map;
    typeof(perfmap_publish) *publish;
} copies[COPIES_MAX];
static size_t copy_count;
static char (*slots)[SLOT_SIZE];

static void open_copy(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        g_error("%s", dlerror());
    struct copy *copy = &copies[copy_count++];
    copy->publish = (typeof(perfmap_publish) *)dlsym(library, "perfmap_publish");
    if (((typeof(perfmap_open) *)dlsym(library, "perfmap_open"))(NULL, &copy->map) < 0)
        g_error("cannot open %s", path);
}

static void publish(const struct copy *copy, char *code, const char *escaped) {
    g_autofree char *name = g_strcompress(escaped);
    if (copy->publish(copy->map, name, code, sizeof loop) < 0)
        g_error("cannot publish %s", escaped);
    printf("%p\n", (void *)code);
}

static void go_on_in_child(void) {
    if (fork() != 0)
        _exit(wait(NULL) < 0);
    printf("%d\n", getpid());
}

static size_t number(const char *word) {
    return strtoul(word, NULL, 10);
}

int main(void) {
    slots = mmap(NULL, SLOTS * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < SLOTS; i++)
        memcpy(slots[i], loop, sizeof loop);
    __builtin___clear_cache(slots[0], slots[SLOTS]);
    for (char line[4096];
         puts("ok") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin);) {
        g_auto(GStrv) words = g_strsplit(g_strchomp(line), " ", 4);
        if (strcmp(words[0], "open") == 0)
            open_copy(words[1]);
        else if (strcmp(words[0], "publish") == 0)
            publish(&copies[number(words[1])], slots[number(words[2])], words[3]);
        else if (strcmp(words[0], "fork") == 0)
            go_on_in_child();
        else
            for (size_t left = number(words[2]); left; left--)
                ((void (*)(void))slots[number(words[1])])();
    }
}
