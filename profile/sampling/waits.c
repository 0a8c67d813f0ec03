#include "profile/sampling/waits.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "profile/sampling/sample_queue.h"

/* The first class of lengths ends here, and each further one is four times as long. */
#define SHORT_WAIT_NS 16000
#define LENGTH_CLASSES 10
/* No stack stands for waits that ended longer ago than this. */
#define STALE_NS (2 * NS_PER_SECOND)
/* Each further thread that is yet to be read delays the reading of all by this much. */
#define READ_INTERVAL_NS 500000
#define USUAL_PAUSE_MS 10
/* Looking through so many threads takes a few percent of a millisecond. */
#define THREADS_PER_MS 1000

struct stack {
    enum wait_source source;
    struct sample sample;
    uint64_t words[]; /* its addresses and its bytes */
};
#define STACK_ROOM (sizeof(struct stack) + 2 * (size_t)RECORD_MAX_SIZE)

/* A thread's waits of one state and class since the last that had a stack. */
struct unsampled_waits {
    int64_t count;
    uint64_t until;
    int64_t total_ns;
    int64_t error_ns; /* what the estimates so far fell short by */
};

struct thread {
    uint64_t first_seen;
    struct context_switch last;
    uint64_t switch_count; /* if it was read since the last switch; or 0 */
    struct stack *stack;   /* or NULL */
    bool stands_for_others;
    bool is_unknown; /* its state, since records were lost */
    struct unsampled_waits blocked[LENGTH_CLASSES], preempted[LENGTH_CLASSES];
};

struct event {
    struct context_switch change;
    enum {
        EVENT_SWITCH,
        EVENT_FOUND,
        EVENT_STACK,
        EVENT_EXIT,
        EVENT_LOSS
    } type;
    union {
        uint64_t switch_count;
        struct stack *stack;
        uint64_t lost_since;
    };
};

struct waits {
    uint64_t last_missed;
    wait_handler *handler;
    gpointer context;
    GArray *events;
    GHashTable *threads; /* by tid */
    GPtrArray *stacks;   /* all that were ever mapped */
    GPtrArray *spare_stacks;
};

static void unmap_stack(gpointer stack) {
    munmap(stack, STACK_ROOM);
}

struct waits *waits_new(wait_handler *handler, gpointer context) {
    struct waits waits = {
        .handler = handler,
        .context = context,
        .events = g_array_new(FALSE, FALSE, sizeof(struct event)),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .stacks = g_ptr_array_new_with_free_func(unmap_stack),
        .spare_stacks = g_ptr_array_new(),
    };
    return g_memdup2(&waits, sizeof waits);
}

void waits_free(struct waits *waits) {
    g_array_unref(waits->events);
    g_hash_table_unref(waits->threads);
    g_ptr_array_unref(waits->stacks);
    g_ptr_array_unref(waits->spare_stacks);
    g_free(waits);
}

static void add_event(struct waits *waits, struct event event) {
    g_array_append_val(waits->events, event);
}

void waits_add_switch(struct waits *waits, struct context_switch change) {
    add_event(waits, (struct event){change, .type = EVENT_SWITCH});
}

void waits_add_found(struct waits *waits, struct context_switch found, uint64_t switch_count) {
    add_event(waits, (struct event){found, EVENT_FOUND, .switch_count = switch_count});
}

void waits_add_stack(struct waits *waits, const struct sample *sample, enum wait_source source) {
    GPtrArray *spare = waits->spare_stacks;
    struct stack *stack = spare->len ? g_ptr_array_steal_index(spare, spare->len - 1) : NULL;
    if (!stack)
        g_ptr_array_add(waits->stacks, stack = map_undumped(STACK_ROOM));
    stack->source = source;
    sample_copy(&stack->sample, sample);
    add_event(waits,
              (struct event){{sample->time, .tid = sample->tid}, EVENT_STACK, .stack = stack});
}

void waits_add_exit(struct waits *waits, pid_t tid, uint64_t time) {
    add_event(waits, (struct event){{time, .tid = tid}, .type = EVENT_EXIT});
}

/* Neither a wait from before the loss nor one from within it may be ended by a later switch. */
void waits_add_loss(struct waits *waits, uint64_t since, uint64_t until) {
    add_event(waits, (struct event){{.time = since}, EVENT_LOSS, .lost_since = since});
    add_event(waits, (struct event){{.time = until}, EVENT_LOSS, .lost_since = since});
}

static void set_stack(struct waits *waits, struct thread *thread, struct stack *stack) {
    if (thread->stack)
        g_ptr_array_add(waits->spare_stacks, thread->stack);
    thread->stack = stack;
    thread->stands_for_others = stack && stack->source == TAKEN_AT_SWITCH;
}

static void hand_over(const struct waits *waits, const struct thread *thread, struct sample sample,
                      enum thread_state state, uint64_t end, int64_t length) {
    sample.pid = thread->last.pid;
    sample.tid = thread->last.tid;
    sample.state = state;
    sample.time = end;
    sample.period = MIN((uint64_t)length, end - thread->first_seen);
    if (length > 0)
        waits->handler(&sample, waits->context);
}

static void hand_over_unsampled(const struct waits *waits, const struct thread *thread,
                                enum thread_state state, struct unsampled_waits *unsampled) {
    if (unsampled->count == 0)
        return;
    hand_over(waits, thread, (struct sample){0}, state, unsampled->until,
              unsampled->total_ns + unsampled->error_ns);
    *unsampled = (struct unsampled_waits){0};
}

static unsigned class_of(uint64_t length) {
    unsigned class = 0;
    for (uint64_t end = SHORT_WAIT_NS; length >= end && class < LENGTH_CLASSES - 1; end *= 4)
        class += 1;
    return class;
}

/* Switches are chosen by count, so a stack stands for that many waits of its own length. The next
 * one makes up for the error, so that the thread's total stays exact. */
static int64_t take_estimate(struct unsampled_waits *unsampled, int64_t length) {
    if (unsampled->count == 0)
        return 0;
    int64_t estimate = MAX(unsampled->count * length + unsampled->error_ns, 0);
    *unsampled =
        (struct unsampled_waits){.error_ns = unsampled->error_ns + unsampled->total_ns - estimate};
    return estimate;
}

static void end_wait(struct waits *waits, struct thread *thread, uint64_t end) {
    enum thread_state state = thread->last.state;
    if (state == THREAD_RUNNING || end <= thread->last.time)
        return;
    int64_t length = (int64_t)(end - thread->last.time);
    struct unsampled_waits *unsampled =
        (state == THREAD_BLOCKED ? thread->blocked : thread->preempted) +
        class_of((uint64_t)length);
    if (unsampled->until + STALE_NS < thread->last.time)
        hand_over_unsampled(waits, thread, state, unsampled);
    thread->last.time = end;
    if (!thread->stack) {
        unsampled->count++;
        unsampled->total_ns += length;
        unsampled->until = end;
        if (length > READ_INTERVAL_NS)
            waits->last_missed = end;
        return;
    }
    int64_t others = thread->stands_for_others ? take_estimate(unsampled, length) : 0;
    hand_over(waits, thread, thread->stack->sample, state, end, length + others);
}

static void flush_thread(struct waits *waits, struct thread *thread, uint64_t time) {
    end_wait(waits, thread, time);
    for (unsigned class = 0; class < LENGTH_CLASSES; class += 1) {
        hand_over_unsampled(waits, thread, THREAD_BLOCKED, &thread->blocked[class]);
        hand_over_unsampled(waits, thread, THREAD_PREEMPTED, &thread->preempted[class]);
    }
}

static void apply_loss(struct waits *waits, uint64_t since) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, waits->threads);
    for (struct thread *thread; g_hash_table_iter_next(&each, NULL, (gpointer *)&thread);) {
        end_wait(waits, thread, since);
        set_stack(waits, thread, NULL);
        thread->last.state = THREAD_RUNNING;
        thread->is_unknown = true;
    }
}

static void apply_switch(struct waits *waits, struct thread *thread, struct context_switch change) {
    if (!thread) {
        thread = g_new0(struct thread, 1);
        thread->first_seen = change.time;
        g_hash_table_insert(waits->threads, GINT_TO_POINTER(change.tid), thread);
    }
    if (change.state == THREAD_RUNNING) {
        end_wait(waits, thread, change.time - change.lead_ns);
        set_stack(waits, thread, NULL);
    }
    thread->last = change;
    thread->switch_count = 0;
}

static void apply_found(struct thread *thread, struct context_switch found, uint64_t switch_count) {
    if (thread->last.state == THREAD_RUNNING) {
        if (switch_count == thread->switch_count)
            found.time = thread->last.time;
        thread->last = found;
    }
    thread->switch_count = switch_count;
}

/* Only a switch makes a thread known. One that was read just after its exit would wait for ever. */
static void apply(struct waits *waits, const struct event *event) {
    gpointer tid = GINT_TO_POINTER(event->change.tid);
    struct thread *thread = g_hash_table_lookup(waits->threads, tid);
    if (event->type == EVENT_SWITCH) {
        apply_switch(waits, thread, event->change);
    } else if (event->type == EVENT_FOUND && thread) {
        apply_found(thread, event->change, event->switch_count);
    } else if (event->type == EVENT_STACK) {
        /* It may have been held up behind another processor's until its wait was over. */
        if (thread && event->change.time >= thread->last.time)
            set_stack(waits, thread, event->stack);
        else
            g_ptr_array_add(waits->spare_stacks, event->stack);
    } else if (event->type == EVENT_EXIT && thread) {
        flush_thread(waits, thread, 0);
        set_stack(waits, thread, NULL);
        g_hash_table_remove(waits->threads, tid);
    } else if (event->type == EVENT_LOSS) {
        apply_loss(waits, event->lost_since);
    }
}

static int by_time(gconstpointer left, gconstpointer right) {
    const struct event *a = left, *b = right;
    return (a->change.time > b->change.time) - (a->change.time < b->change.time);
}

void waits_advance(struct waits *waits, uint64_t time) {
    GArray *events = waits->events;
    g_array_sort(events, by_time);
    guint done = 0;
    for (; done < events->len && g_array_index(events, struct event, done).change.time < time;
         done++)
        apply(waits, &g_array_index(events, struct event, done));
    g_array_remove_range(events, 0, done);
}

static bool is_unread(const struct thread *thread) {
    return thread->last.state == THREAD_RUNNING ? thread->is_unknown
                                                : !thread->stack || thread->stands_for_others;
}

GArray *waits_to_read(struct waits *waits, uint64_t now) {
    g_autoptr(GPtrArray) unread = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, waits->threads);
    for (struct thread *thread; g_hash_table_iter_next(&each, NULL, (gpointer *)&thread);)
        if (is_unread(thread))
            g_ptr_array_add(unread, thread);
    GArray *due = g_array_new(FALSE, FALSE, sizeof(struct context_switch));
    for (guint i = 0; i < unread->len; i++) {
        struct thread *thread = unread->pdata[i];
        if (thread->last.time + (uint64_t)(unread->len - 1) * READ_INTERVAL_NS > now)
            continue;
        /* Even one that has a stack: the copy at a switch stops at an unused page. */
        thread->stands_for_others = thread->is_unknown = false;
        g_array_append_val(due, thread->last);
    }
    return due;
}

/* It is short while waits that were long enough to be read end without a stack. */
int waits_pause(const struct waits *waits, uint64_t now) {
    int shortest = 1 + (int)g_hash_table_size(waits->threads) / THREADS_PER_MS;
    return now < waits->last_missed + STALE_NS ? shortest : MAX(shortest, USUAL_PAUSE_MS);
}

size_t waits_most_stacks(const struct waits *waits) {
    return waits->stacks->len;
}

void waits_flush(struct waits *waits, uint64_t time) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, waits->threads);
    for (struct thread *thread; g_hash_table_iter_next(&each, NULL, (gpointer *)&thread);)
        flush_thread(waits, thread, time);
}
