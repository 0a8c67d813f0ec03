#include "daemon/collector/roster.h"

#include "base/clock.h"
#include "daemon/log.h"
#include "daemon/loop.h"

#define DESCRIPTORS_TO_START 4
#define COMPLAINT_INTERVAL_NS ((uint64_t)60 * 1000000000)

struct roster {
    struct producer_setting *setting;
    GHashTable *newest; /* by pid */
    GQueue finished;    /* the earliest first */
    sd_event_source *expiry;
    uint64_t next_complaint_ns;
};

struct producer *roster_find(const struct roster *roster, pid_t pid) {
    return g_hash_table_lookup(roster->newest, GINT_TO_POINTER(pid));
}

static void drop(struct roster *roster, GList *link) {
    struct producer *producer = link->data;
    pid_t pid = producer->identity.pid;
    struct producer *newest = roster_find(roster, pid);
    struct producer **place = &newest;
    while (*place != producer)
        place = &(*place)->older;
    *place = producer->older;
    if (newest)
        g_hash_table_insert(roster->newest, GINT_TO_POINTER(pid), newest);
    else
        g_hash_table_remove(roster->newest, GINT_TO_POINTER(pid));
    g_queue_delete_link(&roster->finished, link);
    producer_free(producer);
}

static int on_expiry(G_GNUC_UNUSED sd_event_source *source, G_GNUC_UNUSED uint64_t time,
                     void *context) {
    struct roster *roster = context;
    uint64_t now = clock_now_ns();
    for (const struct producer *oldest; (oldest = g_queue_peek_head(&roster->finished));) {
        uint64_t due = oldest->ended_ns + roster->setting->keep_ns;
        if (due > now) {
            timer_start(roster->expiry, (due - now) / 1000 + 1);
            break;
        }
        drop(roster, roster->finished.head);
    }
    return 0;
}

void roster_retire(struct roster *roster, struct producer *producer) {
    g_queue_push_tail(&roster->finished, producer);
    if (!timer_is_running(roster->expiry))
        timer_start(roster->expiry, 0);
}

static bool is_short(struct holdings room, size_t memory_limit) {
    return !room.processes || room.memory < memory_limit / 2;
}

void roster_make_room(struct roster *roster, uid_t user) {
    const struct accounts *accounts = &roster->setting->accounts;
    size_t limit = accounts->user_limit.memory;
    for (GList *link = roster->finished.head, *next; link; link = next) {
        bool all_short = is_short(accounts_common_room(accounts), limit);
        if (!all_short && !is_short(accounts_user_room(accounts, user), limit))
            return;
        next = link->next;
        if (all_short || ((const struct producer *)link->data)->identity.user == user)
            drop(roster, link);
    }
}

static bool has_room(struct roster *roster, const struct producer_identity *identity) {
    roster_make_room(roster, identity->user);
    struct holdings room = accounts_room(&roster->setting->accounts, identity->user);
    if (room.processes && room.memory && room.descriptors >= DESCRIPTORS_TO_START)
        return true;
    if (clock_now_ns() >= roster->next_complaint_ns) {
        roster->next_complaint_ns = clock_now_ns() + COMPLAINT_INTERVAL_NS;
        log_line("process %d gets no table: user %u is at the limit of %s", identity->pid,
                 identity->user,
                 !room.processes ? "processes"
                 : !room.memory  ? "--user-memory"
                                 : "open files");
    }
    return false;
}

struct producer *roster_admit(struct roster *roster, const struct producer_identity *identity,
                              enum sighting sighting) {
    struct producer *newest = roster_find(roster, identity->pid);
    for (struct producer *known = newest; known; known = known->older) {
        if (same_producer(&known->identity, identity)) {
            known->identity.exec_count = MAX(known->identity.exec_count, identity->exec_count);
            return known;
        }
    }
    for (struct producer *known = newest; known; known = known->older)
        if (sighting == SIGHTED_IN_RING && known->identity.exec_count)
            producer_give_way(known);
        else
            producer_inspect(known);
    if (!has_room(roster, identity))
        return NULL;
    struct producer *producer = producer_new(roster->setting, identity);
    producer->older = roster_find(roster, identity->pid);
    g_hash_table_insert(roster->newest, GINT_TO_POINTER(identity->pid), producer);
    return producer;
}

static int by_pid_then_age(gconstpointer a, gconstpointer b) {
    const struct producer *first = *(struct producer *const *)a;
    const struct producer *second = *(struct producer *const *)b;
    if (first->identity.pid != second->identity.pid)
        return first->identity.pid - second->identity.pid;
    return (first->known_ns > second->known_ns) - (first->known_ns < second->known_ns);
}

static void add_chain(G_GNUC_UNUSED gpointer pid, gpointer newest, gpointer list) {
    for (struct producer *producer = newest; producer; producer = producer->older)
        g_ptr_array_add(list, producer);
}

GPtrArray *roster_list(const struct roster *roster, pid_t pid) {
    GPtrArray *list = g_ptr_array_new();
    if (pid)
        add_chain(NULL, roster_find(roster, pid), list);
    else
        g_hash_table_foreach(roster->newest, add_chain, list);
    g_ptr_array_sort(list, by_pid_then_age);
    return list;
}

struct roster *roster_new(struct producer_setting *setting) {
    struct roster *roster = g_new(struct roster, 1);
    *roster = (struct roster){
        .setting = setting,
        .newest = g_hash_table_new(NULL, NULL),
        .expiry = timer_new(setting->loop, on_expiry, roster),
    };
    return roster;
}

void roster_free(struct roster *roster) {
    GPtrArray *all = roster_list(roster, 0);
    g_ptr_array_set_free_func(all, (GDestroyNotify)producer_free);
    g_ptr_array_unref(all);
    g_hash_table_unref(roster->newest);
    g_queue_clear(&roster->finished);
    sd_event_source_disable_unref(roster->expiry);
    g_free(roster);
}
