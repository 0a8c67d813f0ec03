/*
 * gdb's JIT interface. Each object costs gdb a stop, so the loads of one call share objects, and a
 * retirement registers its object again without it. gdb's work grows with the square of their
 * number, so small objects are merged.
 *
 * The descriptor is weak and exported, so that it survives stripping and links beside another
 * JIT's. The list may then be shared with a writer that has a lock of its own. So our entries lie
 * between two empty ones, and neither writer touches a pointer that the other does.
 */
#include <errno.h>
#include <stdlib.h>

#include "perfmap/sinks/gdb_object.h"
#include "perfmap/sinks/sink.h"

enum {
    GROUP_MAX = 64, /* in a new group; a merged one may have up to GROUP_SMALL more */
    GROUP_SMALL = 16,
};
enum jit_action {
    JIT_NOACTION,
    JIT_REGISTER,
    JIT_UNREGISTER
};

struct jit_code_entry {
    struct jit_code_entry *next, *previous;
    uint8_t *object;
    uint64_t size;
};

struct jit_descriptor {
    uint32_t version;
    uint32_t action;
    struct jit_code_entry *relevant, *first;
};

PERFMAP_API void __jit_debug_register_code(void);
PERFMAP_API __attribute__((weak)) struct jit_descriptor __jit_debug_descriptor = {.version = 1};

__attribute__((weak, noinline)) void __jit_debug_register_code(void) {
    __asm__ volatile("" ::: "memory");
}

struct group {
    struct jit_code_entry entry; /* in the list while it has an object */
    struct group *next_changed, *next_small;
    bool changed, is_small;
    size_t count;
    const struct symbol *symbols[];
};

static struct jit_code_entry front, back;
static struct address_index groups; /* by each symbol's address */
static struct group *small_groups;

static void notify(struct jit_code_entry *entry, enum jit_action action) {
    __jit_debug_descriptor.relevant = entry;
    __jit_debug_descriptor.action = action;
    __jit_debug_register_code();
}

static int enter(struct buffer *scratch, struct jit_code_entry *entry, struct jit_code_entry *after,
                 const struct symbol *const *symbols, size_t count) {
    scratch->size = 0;
    pm_gdb_object_write(scratch, symbols, count);
    uint8_t *object = scratch->failed ? NULL : malloc(scratch->size);
    if (!object)
        return -ENOMEM;
    struct jit_code_entry **link = after ? &after->next : &__jit_debug_descriptor.first;
    *entry = (struct jit_code_entry){*link, after, memcpy(object, scratch->bytes, scratch->size),
                                     scratch->size};
    if (entry->next)
        entry->next->previous = entry;
    *link = entry;
    notify(entry, JIT_REGISTER);
    return 0;
}

static void withdraw(struct jit_code_entry *entry) {
    if (!entry->object)
        return;
    *(entry->previous ? &entry->previous->next : &__jit_debug_descriptor.first) = entry->next;
    if (entry->next)
        entry->next->previous = entry->previous;
    notify(entry, JIT_UNREGISTER);
    free(entry->object);
    entry->object = NULL;
}

static void note_change(struct group *group, struct group **changed) {
    if (!group->changed) {
        group->changed = true;
        group->next_changed = *changed;
        *changed = group;
    }
}

static struct group *leave_group(const struct symbol *symbol) {
    struct group *group = pm_index_get(&groups, symbol->start);
    pm_index_remove(&groups, symbol->start);
    size_t at = 0;
    while (group->symbols[at] != symbol)
        at++;
    group->symbols[at] = group->symbols[--group->count];
    return group;
}

static struct group *new_group(size_t room, struct group **changed) {
    struct group *group = calloc(1, sizeof *group + room * sizeof group->symbols[0]);
    if (group)
        note_change(group, changed);
    return group;
}

/* Brings the list of small groups up to date, and returns how many symbols they hold. */
static size_t list_small_groups(struct group *changed) {
    for (struct group *group = changed; group; group = group->next_changed) {
        if (!group->is_small && group->count < GROUP_SMALL) {
            group->is_small = true;
            group->next_small = small_groups;
            small_groups = group;
        }
    }
    size_t symbols = 0;
    for (struct group **link = &small_groups; *link;) {
        symbols += (*link)->count;
        if ((*link)->count)
            link = &(*link)->next_small;
        else
            *link = (*link)->next_small;
    }
    return symbols;
}

static void merge_small_groups(struct group **changed) {
    struct group *merged;
    for (size_t symbols = list_small_groups(*changed);
         symbols >= GROUP_MAX && (merged = new_group(GROUP_MAX + GROUP_SMALL, changed));
         symbols -= merged->count) {
        for (; small_groups && merged->count < GROUP_MAX; small_groups = small_groups->next_small) {
            note_change(small_groups, changed);
            while (small_groups->count) {
                const struct symbol *symbol = small_groups->symbols[--small_groups->count];
                pm_index_replace(&groups, symbol->start, merged);
                merged->symbols[merged->count++] = symbol;
            }
        }
    }
}

/* Unregisters all old objects first, because new code may lie at a retired symbol's address. */
static int register_changed(struct sinks *sinks, struct group *changed, int error) {
    merge_small_groups(&changed);
    for (struct group *group = changed; group; group = group->next_changed)
        withdraw(&group->entry);
    for (struct group *group = changed, *next; group; group = next) {
        next = group->next_changed;
        group->changed = false;
        if (!group->count)
            free(group);
        else if (!error)
            error = enter(&sinks->bytes, &group->entry, &front, group->symbols, group->count);
    }
    return error;
}

static int write_change(struct sinks *sinks, const struct change *change) {
    struct group *changed = NULL, *open = NULL;
    for (size_t i = 0, room = 0; i < change->count; i++) {
        const struct symbol *symbol = change->events[i].symbol;
        if (change->events[i].type == EVENT_RETIRE)
            note_change(leave_group(symbol), &changed);
        if (change->events[i].type != EVENT_LOAD)
            continue;
        if (!room) {
            room = smaller(GROUP_MAX, change->count - i);
            open = new_group(room, &changed);
            if (!open)
                return register_changed(sinks, changed, -ENOMEM);
        }
        if (pm_index_insert(&groups, symbol->start, 1, open) < 0)
            return register_changed(sinks, changed, -ENOMEM);
        open->symbols[open->count++] = symbol;
        room--;
    }
    return register_changed(sinks, changed, 0);
}

static int start(struct sinks *sinks, char path[PERFMAP_PATH_SIZE]) {
    (void)path;
    sinks->cache->wants_breakpoints = true;
    groups = (struct address_index){.pool = sinks->registry->symbols.pool};
    int error =
        enter(&sinks->bytes, &back, NULL, NULL, 0) ?: enter(&sinks->bytes, &front, NULL, NULL, 0);
    return error ?: pm_sink_replay(sinks, write_change);
}

static void stop(struct sinks *sinks, bool failed) {
    (void)failed;
    sinks->cache->wants_breakpoints = false;
    INDEX_EACH (struct group *, group, &groups) {
        if (--group->count == 0) {
            withdraw(&group->entry);
            free(group);
        }
    }
    pm_index_clear(&groups);
    small_groups = NULL;
    withdraw(&front);
    withdraw(&back);
}

const struct sink pm_gdb_sink = {
    .bit = PERFMAP_SINK_GDB, .name = "gdb", .start = start, .write = write_change, .stop = stop};
