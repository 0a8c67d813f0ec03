#include "profile/code/gdb_list.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/uio.h>
#include <zlib.h>

#include "base/process.h"
#include "profile/formats/elf/jit_object.h"
#include "profile/formats/journal_detail.h"

#define ENTRIES_MAX 250000
#define INSTRUCTIONS_MAX ((uint64_t)1 << 20)
#define BYTES_PER_READ_MAX ((uint64_t)1 << 30)
/* An object is known again by this much of each end, where its headers and its names are. */
#define END_SIZE ((size_t)32 << 10)
/* A walk breaks if the entry that it stands on is freed. Damage is what breaks it every time. */
#define WALKS_MAX 3

/* Code goes unnamed for up to a pause after it came and before it went. So the pause is a small
 * share of the time for which nothing has changed, and a multiple of what a read costs. */
#define PAUSE_MIN_NS 1000000 /* or the time between samples, if that is longer */
#define PAUSE_MAX_NS 50000000
/* While the list is empty, as it stays in node and in clang, both are so many shortest pauses,
 * and the share grows with those too. */
#define EMPTY_PAUSE_MIN 4
#define EMPTY_PAUSE_MAX 50
#define QUIET_PER_PAUSE 400
#define PAUSE_PER_COST 10

/* As gdb's manual gives them, for a 64-bit process. */
struct descriptor {
    uint32_t version, action;
    uint64_t relevant_entry, first_entry;
};
struct entry {
    uint64_t next, previous, object, size;
};

/* A freed entry's address soon serves the next object, so only the contents tell them apart. */
struct object {
    uint64_t entry; /* the key; it must come first */
    uint64_t address, size, checksum;
    uint32_t id;
    bool is_elf;
    uint64_t walk;                /* the last that met it */
    uint64_t found;               /* the end of the first read that had it, or 0 during that read */
    uint64_t seen;                /* the start of the last */
    GArray *starts;               /* of its functions */
    struct code_table *functions; /* until they are applied */
};

struct gdb_list {
    pid_t pid;
    GThread *thread;
    uint64_t shortest_pause;
    atomic_bool stopped;

    /* ThreadSanitizer cannot see a GMutex. */
    pthread_mutex_t wake_lock; /* for the next three; it is never held for long */
    pthread_cond_t wake;
    GArray *descriptors;
    uint64_t changed;

    pthread_mutex_t lock; /* for the rest */
    pid_t live_thread;
    GHashTable *objects;
    GPtrArray *came, *went; /* since the changes were last applied; `went` owns its objects */
    uint32_t last_id;
    uint64_t walks;
    uint64_t budget; /* of this read, in bytes */
    struct gdb_list_state state;
};

static void object_free(gpointer data) {
    struct object *object = data;
    g_array_unref(object->starts);
    code_table_free(object->functions);
    g_free(object);
}

static void unlock(pthread_mutex_t **mutex) {
    pthread_mutex_unlock(*mutex);
}

#define LOCK_SCOPE(mutex)                                             \
    __attribute__((cleanup(unlock))) pthread_mutex_t *held = (mutex); \
    pthread_mutex_lock(held)

struct gdb_list *gdb_list_new(pid_t pid) {
    struct gdb_list *list = g_new(struct gdb_list, 1);
    *list = (struct gdb_list){
        .pid = pid,
        .live_thread = pid,
        .descriptors = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
        .objects = g_hash_table_new_full(g_int64_hash, g_int64_equal, object_free, NULL),
        .came = g_ptr_array_new(),
        .went = g_ptr_array_new_with_free_func(object_free),
        .wake_lock = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    pthread_cond_init(&list->wake, NULL);
    return list;
}

void gdb_list_free(struct gdb_list *list) {
    gdb_list_stop(list);
    if (list->thread)
        g_thread_join(list->thread);
    g_array_unref(list->descriptors);
    g_hash_table_unref(list->objects);
    g_ptr_array_unref(list->came);
    g_ptr_array_unref(list->went);
    g_free(list);
}

void gdb_list_add_descriptor(struct gdb_list *list, uint64_t address) {
    LOCK_SCOPE(&list->wake_lock);
    for (guint i = 0; i < list->descriptors->len; i++)
        if (g_array_index(list->descriptors, uint64_t, i) == address)
            return;
    g_array_append_val(list->descriptors, address);
}

const GArray *gdb_list_descriptors(const struct gdb_list *list) {
    return list->descriptors;
}

static bool copy(struct gdb_list *list, uint64_t address, void *target, size_t size) {
    if (size > list->budget)
        return false;
    list->budget -= size;
    struct iovec ours = {target, size}, theirs = {(void *)address, size};
    ssize_t count = process_vm_readv(list->live_thread, &ours, 1, &theirs, 1, 0);
    if (count < 0 && errno == ESRCH) {
        list->live_thread = process_live_thread(list->pid);
        count = process_vm_readv(list->live_thread, &ours, 1, &theirs, 1, 0);
    }
    list->state.forbidden |= count < 0 && errno == EPERM;
    return count == (ssize_t)size;
}

/* With `bytes`, of that copy of the object. Gives 0 if it cannot be read. */
static uint64_t checksum_of(struct gdb_list *list, const struct entry *entry,
                            const uint8_t *bytes) {
    size_t head = MIN(entry->size, END_SIZE), tail = MIN(entry->size - head, END_SIZE);
    const struct {
        uint64_t offset;
        size_t size;
    } ends[] = {{0, head}, {entry->size - tail, tail}};
    uLong sum = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(ends) && ends[i].size; i++) {
        uint8_t end[END_SIZE];
        if (!bytes && !copy(list, entry->object + ends[i].offset, end, ends[i].size))
            return 0;
        sum = crc32_z(sum, bytes ? bytes + ends[i].offset : end, ends[i].size);
    }
    return (uint64_t)sum + 1;
}

/* The unwinder can do with those where a function has no rules, as numba's have none. */
static void copy_instructions(struct gdb_list *list, struct code_table *functions) {
    uint64_t next = 0;
    for (const struct code_symbol *each; functions && (each = code_table_next(functions, next));) {
        next = each->span.address + each->span.size;
        if (each->span.size > INSTRUCTIONS_MAX ||
            journal_unwind_rules(each, &(struct unwind_rules){0}))
            continue;
        g_autofree uint8_t *bytes = g_malloc(each->span.size);
        if (copy(list, each->span.address, bytes, each->span.size))
            journal_set_instructions(functions, each, bytes);
    }
}

static struct object *read_object(struct gdb_list *list, uint64_t at, const struct entry *entry) {
    struct object *object = g_new(struct object, 1);
    *object = (struct object){at, entry->object, entry->size, .id = ++list->last_id,
                              .starts = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    g_autofree uint8_t *bytes = entry->size <= JIT_OBJECT_MAX ? g_try_malloc(entry->size) : NULL;
    if (bytes && copy(list, entry->object, bytes, entry->size)) {
        object->checksum = checksum_of(list, entry, bytes);
        object->functions = jit_object_read(bytes, entry->size);
        object->is_elf = object->functions != NULL;
        copy_instructions(list, object->functions);
    } else {
        object->checksum = checksum_of(list, entry, NULL);
    }
    return object;
}

static void remove_object(struct gdb_list *list, struct object *object) {
    g_hash_table_steal(list->objects, object);
    g_ptr_array_add(list->went, object);
}

/* Returns false if the list is broken. */
static bool walk(struct gdb_list *list, uint64_t address, uint64_t began) {
    struct descriptor descriptor;
    /* Its library may not be loaded whole yet, or be gone. */
    if (!copy(list, address, &descriptor, sizeof descriptor) || descriptor.version != 1)
        return true;
    list->walks++;
    struct entry entry;
    for (uint64_t at = descriptor.first_entry, count = 0; at && !list->stopped; at = entry.next) {
        struct object *object = g_hash_table_lookup(list->objects, &at);
        if (++count > ENTRIES_MAX || (object && object->walk == list->walks) ||
            !copy(list, at, &entry, sizeof entry))
            return false;
        if (object && (object->address != entry.object || object->size != entry.size ||
                       object->checksum != checksum_of(list, &entry, NULL)))
            remove_object(list, g_steal_pointer(&object));
        if (!object) {
            object = read_object(list, at, &entry);
            g_hash_table_add(list->objects, object);
            g_ptr_array_add(list->came, object);
        } else if (object->found && !object->is_elf) {
            list->state.damage = "left out an object that is damaged, or larger than 256 MiB";
        }
        object->walk = list->walks;
        object->seen = began;
    }
    return true;
}

static gboolean take_if_gone(gpointer key, G_GNUC_UNUSED gpointer value, gpointer context) {
    struct gdb_list *list = context;
    struct object *object = key;
    if (object->seen != list->state.confirmed)
        g_ptr_array_add(list->went, object);
    return object->seen != list->state.confirmed;
}

static void read_once(struct gdb_list *list) {
    pthread_mutex_lock(&list->wake_lock);
    g_autoptr(GArray) descriptors = g_array_copy(list->descriptors);
    pthread_mutex_unlock(&list->wake_lock);
    guint came = list->came->len, went = list->went->len;
    uint64_t began = clock_now_ns();
    list->budget = BYTES_PER_READ_MAX;
    for (guint i = 0; i < descriptors->len; i++) {
        int walks = 0;
        while (walks < WALKS_MAX && !walk(list, g_array_index(descriptors, uint64_t, i), began))
            walks++;
        if (walks == WALKS_MAX)
            list->state.damage = "left out the rest of a list that was broken or too long";
    }
    list->state.confirmed = began;
    g_hash_table_foreach_steal(list->objects, take_if_gone, list);

    /* JITs put the newest first, and it must be applied last in case it took another's place. */
    uint64_t ended = clock_now_ns();
    gpointer *objects = list->came->pdata;
    for (guint low = came, high = list->came->len; low < high; low++) {
        struct object *newer = objects[low], *older = objects[--high];
        newer->found = older->found = ended;
        objects[low] = older;
        objects[high] = newer;
    }
    LOCK_SCOPE(&list->wake_lock);
    if (came != list->came->len || went != list->went->len)
        list->changed = ended;
}

static uint64_t thread_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static gpointer keep_reading(gpointer data) {
    struct gdb_list *list = data;
    for (uint64_t last_cost = 0; !list->stopped;) {
        uint64_t began = thread_time();
        pthread_mutex_lock(&list->lock);
        read_once(list);
        bool is_empty = g_hash_table_size(list->objects) == 0;
        pthread_mutex_unlock(&list->lock);
        uint64_t least = list->shortest_pause * (is_empty ? EMPTY_PAUSE_MIN : 1);
        uint64_t most = is_empty ? list->shortest_pause * EMPTY_PAUSE_MAX : PAUSE_MAX_NS;
        uint64_t slowness = is_empty ? list->shortest_pause / PAUSE_MIN_NS : 1;
        /* One costly read, of a large new object, should not delay the next. */
        uint64_t cost = thread_time() - began, ended = clock_now_ns();
        least = MAX(least, MIN(cost, last_cost) * PAUSE_PER_COST);
        last_cost = cost;

        LOCK_SCOPE(&list->wake_lock);
        for (uint64_t now; !list->stopped;) {
            uint64_t quiet = ended - MIN(ended, list->changed);
            uint64_t due = ended + MAX(least, MIN(quiet / QUIET_PER_PAUSE * slowness, most));
            if ((now = clock_now_ns()) >= due)
                break;
            uint64_t until = monotonic_ns() + (due - now);
            pthread_cond_clockwait(
                &list->wake, &list->wake_lock, CLOCK_MONOTONIC,
                &(struct timespec){(time_t)(until / NS_PER_SECOND), (long)(until % NS_PER_SECOND)});
        }
    }
    return NULL;
}

void gdb_list_hasten(struct gdb_list *list) {
    LOCK_SCOPE(&list->wake_lock);
    list->changed = clock_now_ns();
    pthread_cond_signal(&list->wake);
}

void gdb_list_watch(struct gdb_list *list, uint64_t sample_period) {
    gdb_list_hasten(list);
    if (list->thread)
        return;
    list->shortest_pause = MAX(sample_period, PAUSE_MIN_NS);
    /* Without one, the list is still read for each batch of samples. */
    list->thread = g_thread_try_new("gdb list", keep_reading, list, NULL);
}

void gdb_list_stop(struct gdb_list *list) {
    LOCK_SCOPE(&list->wake_lock);
    list->stopped = true;
    pthread_cond_signal(&list->wake);
}

static void load_functions(struct object *object, struct code_table *table) {
    g_autoptr(CodeTable) functions = g_steal_pointer(&object->functions);
    uint64_t next = 0;
    for (const struct code_symbol *each; functions && (each = code_table_next(functions, next));) {
        next = each->span.address + each->span.size;
        g_array_append_val(object->starts, each->span.address);
        code_table_load(table, &(struct code_load){.address = each->span.address,
                                                   .size = each->span.size,
                                                   .time = object->found,
                                                   .index = object->id,
                                                   .symbol = each->symbol,
                                                   .symbol_length = strlen(each->symbol),
                                                   .detail = code_symbol_detail(each),
                                                   .detail_size = each->detail_size});
    }
}

static uint64_t time_gone(const struct object *object) {
    return MAX(object->seen, object->found) + 1;
}

static void retire_functions(const struct object *object, struct code_table *table) {
    for (guint i = 0; i < object->starts->len; i++) {
        uint64_t start = g_array_index(object->starts, uint64_t, i);
        const struct code_symbol *symbol = code_table_live_at(table, start);
        if (symbol && symbol->index == object->id)
            code_table_retire(table, start, time_gone(object));
    }
}

static int first_gone_first(gconstpointer one, gconstpointer other) {
    uint64_t a = time_gone(*(struct object *const *)one);
    uint64_t b = time_gone(*(struct object *const *)other);
    return (a > b) - (a < b);
}

static void apply_changes(struct gdb_list *list, struct code_table *table) {
    g_ptr_array_sort(list->went, first_gone_first);
    guint retired = 0;
    for (guint i = 0; i < list->came->len; i++) {
        struct object *object = list->came->pdata[i];
        while (retired < list->went->len && time_gone(list->went->pdata[retired]) <= object->found)
            retire_functions(list->went->pdata[retired++], table);
        load_functions(object, table);
        list->state.had_code |= object->starts->len > 0;
    }
    while (retired < list->went->len)
        retire_functions(list->went->pdata[retired++], table);
    g_ptr_array_set_size(list->came, 0);
    g_ptr_array_set_size(list->went, 0);
}

struct gdb_list_state gdb_list_read(struct gdb_list *list, struct code_table *table) {
    LOCK_SCOPE(&list->lock);
    if (!list->stopped)
        read_once(list);
    apply_changes(list, table);
    return list->state;
}

void gdb_list_collect(struct gdb_list *list, struct code_table *table,
                      struct gdb_list_state *state) {
    if (pthread_mutex_trylock(&list->lock) != 0)
        return;
    apply_changes(list, table);
    *state = list->state;
    pthread_mutex_unlock(&list->lock);
}
