/* The USDT probes of <stubscope/usdt.h>. */
#include <stubscope/usdt.h>

#include "perfmap/sinks/sink.h"

/* The kernel raises these while a probe is attached, which it can do only in file-backed data. */
#define SEMAPHORE __attribute__((section(".probes"), used)) volatile uint16_t
SEMAPHORE pm_load_semaphore, pm_unload_semaphore;

/* A nop and its version 3 note. <sys/sdt.h> would be a build dependency for these few lines. */
#define FIRE(probe, semaphore, arguments)                                           \
    __asm__ volatile("1: nop\n"                                                     \
                     ".pushsection .note.stapsdt, \"\", \"note\"\n"                 \
                     ".balign 4\n"                                                  \
                     ".4byte 3f - 2f, 5f - 4f, 3\n"                                 \
                     "2: .asciz \"stapsdt\"\n"                                      \
                     "3: .balign 4\n"                                               \
                     "4: .8byte 1b, _.stapsdt.base, " #semaphore "\n"               \
                     ".asciz \"" PERFMAP_USDT_PROVIDER "\", \"" probe "\"\n"        \
                     ".asciz \"8@%0 8@%1 8@%2 8@%3 8@%4 8@%5 8@%6 8@%7 8@%8\"\n"    \
                     "5: .balign 4\n"                                               \
                     ".popsection\n" ::"r"((arguments)[0]),                         \
                     "r"((arguments)[1]), "r"((arguments)[2]), "r"((arguments)[3]), \
                     "r"((arguments)[4]), "r"((arguments)[5]), "r"((arguments)[6]), \
                     "r"((arguments)[7]), "r"(arguments)                            \
                     : "memory")

/* Tools compare this symbol's address with the notes' to tell whether the file was relocated. */
__asm__(".pushsection .stapsdt.base, \"aG\", \"progbits\", .stapsdt.base, comdat\n"
        ".weak _.stapsdt.base\n"
        ".hidden _.stapsdt.base\n"
        "_.stapsdt.base: .space 1\n"
        ".size _.stapsdt.base, 1\n"
        ".popsection\n");

__attribute__((noinline)) static void fire(uint64_t journal_id, const struct event *event) {
    const struct symbol *symbol = event->symbol;
    const uint64_t arguments[] = {
        [PERFMAP_USDT_ADDRESS] = symbol->start,
        [PERFMAP_USDT_SIZE] = symbol->size,
        [PERFMAP_USDT_NAME] = (uintptr_t)symbol->name,
        [PERFMAP_USDT_SEQUENCE] = event->sequence,
        [PERFMAP_USDT_JOURNAL_ID] = journal_id,
        [PERFMAP_USDT_TIME_NS] = event->time_ns,
        [PERFMAP_USDT_INDEX] = symbol->index,
        [PERFMAP_USDT_TRAITS] = symbol->name_length | (uint64_t)symbol->group_length << 16 |
                                (uint64_t)symbol->kind << 32 | (uint64_t)symbol->flags << 48,
    };
    if (event->type == EVENT_LOAD)
        FIRE(PERFMAP_USDT_LOAD, pm_load_semaphore, arguments);
    else if (event->type == EVENT_RETIRE)
        FIRE(PERFMAP_USDT_UNLOAD, pm_unload_semaphore, arguments);
}

static bool is_attached(void) {
    return pm_load_semaphore || pm_unload_semaphore;
}

static int write_change(struct sinks *sinks, const struct change *change) {
    for (size_t i = 0; i < change->count && is_attached(); i++)
        fire(sinks->context->id, &change->events[i]);
    return 0;
}

static int start(struct sinks *sinks, char path[PERFMAP_PATH_SIZE]) {
    (void)path;
    return is_attached() ? pm_sink_replay(sinks, write_change) : 0;
}

const struct sink pm_ring_sink = {
    .bit = PERFMAP_SINK_RING, .name = "ring", .start = start, .write = write_change};
