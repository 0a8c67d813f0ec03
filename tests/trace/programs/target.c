/*
 * A small JIT that obeys one command a line, and answers each with "ok".
 *
 *   install NAME | install-safe NAME   a function in the code cache; safe for a return probe
 *   install-vector NAME                one that begins with a VEX prefix (x86-64)
 *   install-locked NAME                one whose first instruction the kernel refuses (x86-64)
 *   install-loop NAME                  a safe one that runs its first instruction 8 times
 *   many COUNT                         Many::0 and so on, in one batch
 *   publish SLOT NAME                  a function in the program's own anonymous memory
 *   inline NAME                        publishes "caller", into which that function is inlined
 *   retire NAME
 *   call NAME COUNT                    prints the nanoseconds that a call took
 *   call-pool NAME COUNT               on each of four threads that are as old as the process
 *   call-new NAME COUNT                on each of four new threads
 *   call-child NAME COUNT              in a forked child
 *   exec                               starts afresh
 *   confine                            takes a seccomp filter, which allows everything
 *   end-main                           the first thread ends, and another obeys from then on
 */
#include <glib.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stubscope/perfmap.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 4
#define SLOT_SIZE 64
#define SLOTS 64

#ifdef __x86_64__
static const uint8_t plain[] = {0x55, 0x48, 0x89, 0xe5, 0x5d, 0xc3};
/* inc byte [rdi]; test byte [rdi], 7; jnz to the start; ret */
static const uint8_t loop[] = {0xfe, 0x07, 0xf6, 0x07, 0x07, 0x75, 0xf9, 0xc3};
#else
static const uint8_t plain[] = {0xfd, 0x7b, 0xbf, 0xa9, 0xfd, 0x7b,
                                0xc1, 0xa8, 0xc0, 0x03, 0x5f, 0xd6};
/* ldrb w1, [x0]; add w1, w1, 1; strb w1, [x0]; tst w1, 7; b.ne to the start; ret */
static const uint32_t loop[] = {0x39400001, 0x11000421, 0x39000001,
                                0x7200083f, 0x54ffff81, 0xd65f03c0};
#endif
/* vmovdqu [rdi], xmm0; ret */
static const uint8_t vector[] = {0xc5, 0xfa, 0x7f, 0x07, 0xc3};
/* lock inc dword [rdi]; ret */
static const uint8_t locked[] = {0xf0, 0xff, 0x07, 0xc3};

typedef void function(uint8_t *scratch);

static char **arguments;
static struct perfmap *map;
static GHashTable *functions;
static pthread_barrier_t barrier;
static struct {
    function *code;
    unsigned long count;
} job;

static void check(int result) {
    if (result != 0)
        g_error("%s", g_strerror(abs(result)));
}

static void *do_job(G_GNUC_UNUSED void *unused) {
    uint8_t scratch[16] = {0};
    for (unsigned long i = 0; i < job.count; i++)
        job.code(scratch);
    return NULL;
}

static void *serve_pool(G_GNUC_UNUSED void *unused) {
    for (;;) {
        pthread_barrier_wait(&barrier);
        do_job(NULL);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void call(const char *how) {
    pthread_t threads[THREADS];
    if (strcmp(how, "call-pool") == 0) {
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    } else if (strcmp(how, "call-new") == 0) {
        for (int i = 0; i < THREADS; i++)
            check(pthread_create(&threads[i], NULL, do_job, NULL));
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    } else if (strcmp(how, "call-child") == 0) {
        if (fork() == 0)
            _exit(do_job(NULL) != NULL);
        int status;
        wait(&status);
        check(status);
    } else {
        gint64 start = g_get_monotonic_time();
        do_job(NULL);
        printf("%.0f\n", (double)(g_get_monotonic_time() - start) * 1000 / (double)job.count);
    }
}

static void install(const char *name, const void *code, size_t size, uint32_t flags) {
    const struct perfmap_symbol symbol = {.name = name, .code = code, .size = size, .flags = flags};
    void *entry;
    check(perfmap_install_batch(map, &symbol, 1, &entry));
    g_hash_table_insert(functions, g_strdup(name), entry);
}

static void install_many(size_t count) {
    g_autofree struct perfmap_symbol *symbols = g_new(struct perfmap_symbol, count);
    g_autofree void **entries = g_new(void *, count);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        g_ptr_array_add(names, g_strdup_printf("%zu", i));
        symbols[i] = (struct perfmap_symbol){"Many", names->pdata[i], plain, .size = sizeof plain};
    }
    check(perfmap_install_batch(map, symbols, count, entries));
    for (size_t i = 0; i < count; i++)
        g_hash_table_insert(functions, g_strdup_printf("Many::%zu", i), entries[i]);
}

static void publish(size_t slot, const char *name, const struct perfmap_details *details) {
    static uint8_t *slots;
    if (!slots)
        slots = mmap(NULL, SLOTS * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *code = memcpy(slots + slot % SLOTS * SLOT_SIZE, plain, sizeof plain);
    __builtin___clear_cache(code, code + sizeof plain);
    struct perfmap_symbol symbol = {NULL, name, code, sizeof plain, .details = details};
    check(perfmap_publish_batch(map, &symbol, 1));
    g_hash_table_insert(functions, g_strdup(name), code);
}

static void confine(void) {
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}));
}

static void obey(char **words) {
    if (strcmp(words[0], "install") == 0) {
        install(words[1], plain, sizeof plain, 0);
    } else if (strcmp(words[0], "install-safe") == 0) {
        install(words[1], plain, sizeof plain, PERFMAP_RETURN_PROBE_SAFE);
    } else if (strcmp(words[0], "install-vector") == 0) {
        install(words[1], vector, sizeof vector, 0);
    } else if (strcmp(words[0], "install-locked") == 0) {
        install(words[1], locked, sizeof locked, 0);
    } else if (strcmp(words[0], "install-loop") == 0) {
        install(words[1], loop, sizeof loop, PERFMAP_RETURN_PROBE_SAFE);
    } else if (strcmp(words[0], "many") == 0) {
        install_many(strtoul(words[1], NULL, 10));
    } else if (strcmp(words[0], "publish") == 0) {
        publish(strtoul(words[1], NULL, 10), words[2], NULL);
    } else if (strcmp(words[0], "inline") == 0) {
        struct perfmap_inline range = {.offset = 4, .size = 1, .depth = 1, .name = words[1]};
        struct perfmap_details details = {sizeof details, .inlines = &range, .inline_count = 1};
        publish(SLOTS - 1, "caller", &details);
    } else if (strcmp(words[0], "retire") == 0) {
        check(perfmap_retire(map, g_hash_table_lookup(functions, words[1])));
    } else if (strcmp(words[0], "confine") == 0) {
        confine();
    } else if (strcmp(words[0], "exec") == 0) {
        check(execv(arguments[0], arguments));
    } else {
        job.code = (function *)g_hash_table_lookup(functions, words[1]);
        job.count = strtoul(words[2], NULL, 10);
        call(words[0]);
    }
}

static void *serve_commands(void *predecessor) {
    if (predecessor)
        check(pthread_join((pthread_t)predecessor, NULL));
    for (char line[256];
         puts("ok") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin);) {
        if (strcmp(line, "end-main\n") == 0) {
            check(pthread_create(&(pthread_t){0}, NULL, serve_commands, (void *)pthread_self()));
            pthread_exit(NULL);
        }
        g_auto(GStrv) words = g_strsplit(g_strchomp(line), " ", 3);
        obey(words);
    }
    exit(0);
}

int main(G_GNUC_UNUSED int argc, char **argv) {
    arguments = argv;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* under Yama, for a trace without root */
    check(perfmap_open(NULL, &map));
    functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        check(pthread_create(&(pthread_t){0}, NULL, serve_pool, NULL));
    serve_commands(NULL);
}
