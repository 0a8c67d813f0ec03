/* Publishes code on command. It answers each line of its input, and its own start, with "ok".
 *
 *   publish SLOT NAME    prints the address      table       prints the live symbols
 *   fill SLOT COUNT      names slots many_N      spin MS     runs a generated stub
 *   retire SLOT COUNT                            reopen      closes the library and opens it again
 *   install NAME         prints the address      fork        the child goes on, and prints its pid
 *   call COUNT           of the last installed   exec PATH
 *   dumpable 0|1                                 exit
 *   copy PATH            loads a second copy of the library
 *   publish2 SLOT NAME   publishes through that
 *   leave                the main thread exits, and another goes on
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stubscope/perfmap.h>
#include <stubscope/stub_routines.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SLOT_BYTES 32
#define SLOTS (1 << 20)

static struct perfmap *map;
static struct perfmap *second_map;
static __typeof__(perfmap_publish) *second_publish;
static char *arena;
static void (*installed)(void);

static void check(int result) {
    if (result < 0) {
        fprintf(stderr, "producer: %s\n", strerror(-result));
        exit(EXIT_FAILURE);
    }
}

static char *slot(long number) {
    return arena + number % SLOTS * SLOT_BYTES;
}

static void publish(long number, char *name) {
    struct perfmap_symbol symbol = {.name = name, .code = slot(number), .size = SLOT_BYTES};
    char *separator = strstr(name, "::");
    if (separator) {
        *separator = '\0';
        symbol.group = name;
        symbol.name = separator + strlen("::");
    }
    check(perfmap_publish_batch(map, &symbol, 1));
}

static void load_copy(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    check(library ? 0 : -ENOENT);
    check(((__typeof__(perfmap_open) *)dlsym(library, "perfmap_open"))(NULL, &second_map));
    second_publish = (__typeof__(perfmap_publish) *)dlsym(library, "perfmap_publish");
    check(second_publish == perfmap_publish ? -EEXIST : 0);
}

static void fill(long first, long count) {
    static long serial;
    for (long i = first; i < first + count; i++) {
        char name[32];
        snprintf(name, sizeof name, "many_%ld", serial++);
        check(perfmap_publish(map, name, slot(i), SLOT_BYTES));
    }
}

static void print_symbol(__attribute__((unused)) void *context, const struct perfmap_event *event) {
    printf("%p %zu %s\n", event->symbol.code, event->symbol.size, event->full_name);
}

static void spin(long milliseconds) {
    static struct stubgen *generator;
    static struct stub_scratch *scratch;
    if (!generator) {
        check(stubgen_open(map, NULL, &generator));
        check(stubgen_generate_routines(generator, STUB_PHASE_INITIAL));
        check(stub_scratch_open(&scratch));
    }
    const struct stub_descriptor *stub =
        stubgen_find_symbol(generator, "StubRoutines::updateBytesCRC32");
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        check(stub_exercise(stub, scratch, 1000));
}

static void go_on_in_child(void) {
    if (fork() > 0) {
        wait(NULL);
        _exit(EXIT_SUCCESS);
    }
    printf("%d\n", getpid());
}

static void serve(void);

static void *serve_after(void *main_thread) {
    pthread_join((pthread_t)main_thread, NULL);
    serve();
    exit(EXIT_SUCCESS);
}

static void go_on_in_thread(void) {
    pthread_t thread;
    check(-pthread_create(&thread, NULL, serve_after, (void *)pthread_self()));
    pthread_exit(NULL);
}

static void obey(const char *command, char *text) {
    char *rest;
    long number = strtol(text, &rest, 10);
    long count = strtol(rest, NULL, 10);
    if (strcmp(command, "publish") == 0) {
        publish(number, rest + 1);
        printf("%p\n", (void *)slot(number));
    } else if (strcmp(command, "copy") == 0) {
        load_copy(text);
    } else if (strcmp(command, "publish2") == 0 && second_publish) {
        check(second_publish(second_map, rest + 1, slot(number), SLOT_BYTES));
    } else if (strcmp(command, "fill") == 0) {
        fill(number, count);
    } else if (strcmp(command, "retire") == 0) {
        for (long i = 0; i < count; i++)
            check(perfmap_retire(map, slot(number + i)));
    } else if (strcmp(command, "install") == 0) {
        check(perfmap_install(map, text, "", 0, (void **)&installed));
        printf("%p\n", (void *)installed);
    } else if (strcmp(command, "call") == 0) {
        while (installed && number--)
            installed();
    } else if (strcmp(command, "table") == 0) {
        check(perfmap_replay(map, print_symbol, NULL));
    } else if (strcmp(command, "spin") == 0) {
        spin(number);
    } else if (strcmp(command, "reopen") == 0) {
        perfmap_close(map);
        check(perfmap_open(NULL, &map));
    } else if (strcmp(command, "dumpable") == 0) {
        prctl(PR_SET_DUMPABLE, number);
    } else if (strcmp(command, "leave") == 0) {
        go_on_in_thread();
    } else if (strcmp(command, "fork") == 0) {
        go_on_in_child();
    } else if (strcmp(command, "exec") == 0) {
        execl(text, text, NULL);
        exit(EXIT_FAILURE);
    } else {
        exit(strcmp(command, "exit") == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
}

static void serve(void) {
    static char line[2 * PERFMAP_NAME_MAX];
    while (puts("ok") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        char *text = strchrnul(line, ' ');
        if (*text)
            *text++ = '\0';
        obey(line, text);
    }
}

int main(void) {
    arena = mmap(NULL, (size_t)SLOTS * SLOT_BYTES, PROT_READ | PROT_EXEC,
                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(perfmap_open(NULL, &map));
    serve();
    return EXIT_SUCCESS;
}
