#include "daemon/collector/producer_table.h"

#include "base/notice.h"
#include "daemon/loop.h"

#define DESCRIPTORS_TO_START 4
#define LOG_INTERVAL_NS (60 * NS_PER_SECOND)

struct producer_table {
    struct producer_context *context;
    GTree *producers;        /* by key */
    struct producer *recent; /* the newest with the last event's pid, as events come in runs */
    GQueue finished;         /* the earliest first */
    sd_event_source *expiry;
    uint64_t next_log_ns;
};

static int compare_keys(gconstpointer a, gconstpointer b) {
    const struct producer_key *first = a, *second = b;
    if (first->pid != second->pid)
        return first->pid - second->pid;
    return (first->serial > second->serial) - (first->serial < second->serial);
}

struct producer *producer_table_get(const struct producer_table *table, struct producer_key key) {
    return g_tree_lookup(table->producers, &key);
}

struct producer *producer_table_older(const struct producer_table *table, struct producer_key key) {
    GTreeNode *node = g_tree_lower_bound(table->producers, &key);
    node = node ? g_tree_node_previous(node) : g_tree_node_last(table->producers);
    struct producer *producer = node ? g_tree_node_value(node) : NULL;
    return producer && producer->key.pid == key.pid ? producer : NULL;
}

struct producer *producer_table_newest(const struct producer_table *table, pid_t pid) {
    return producer_table_older(table, (struct producer_key){pid, UINT64_MAX});
}

struct producer *producer_table_next(const struct producer_table *table, pid_t pid,
                                     struct producer_key *cursor) {
    cursor->pid = pid ?: cursor->pid;
    GTreeNode *node = g_tree_upper_bound(table->producers, cursor);
    struct producer *producer = node ? g_tree_node_value(node) : NULL;
    if (!producer || (pid && producer->key.pid != pid))
        return NULL;
    *cursor = producer->key;
    return producer;
}

static void remove_finished(struct producer_table *table, GList *link) {
    struct producer *producer = link->data;
    g_tree_remove(table->producers, &producer->key);
    g_queue_delete_link(&table->finished, link);
    table->recent = NULL;
    producer_free(producer);
}

static int on_expiry(sd_event_source *timer, G_GNUC_UNUSED uint64_t time, void *context) {
    struct producer_table *table = context;
    uint64_t now = clock_now_ns();
    for (const struct producer *oldest; (oldest = g_queue_peek_head(&table->finished));) {
        uint64_t due = oldest->ended_ns + table->context->keep_ns;
        if (due > now) {
            timer_start(timer, due - now);
            break;
        }
        remove_finished(table, table->finished.head);
    }
    return 0;
}

void producer_table_expire_later(struct producer_table *table, struct producer *producer) {
    g_queue_push_tail(&table->finished, producer);
    timer_ensure(table->expiry, 0);
}

static bool is_short(const struct quotas *quotas, struct resources left) {
    return !left.processes || left.memory < quotas->user_limit.memory / 2;
}

void producer_table_evict(struct producer_table *table, uid_t user) {
    const struct quotas *quotas = &table->context->quotas;
    for (GList *link = table->finished.head, *next;
         link && is_short(quotas, quotas_left(quotas, user)); link = next) {
        const struct producer *producer = link->data;
        next = link->next;
        if (producer->identity.user == user || is_short(quotas, quotas_left_for_all(quotas)))
            remove_finished(table, link);
    }
}

static bool has_room(struct producer_table *table, const struct producer_identity *identity) {
    producer_table_evict(table, identity->user);
    struct resources left = quotas_left(&table->context->quotas, identity->user);
    if (left.processes && left.memory && left.descriptors >= DESCRIPTORS_TO_START)
        return true;
    if (clock_now_ns() >= table->next_log_ns) {
        table->next_log_ns = clock_now_ns() + LOG_INTERVAL_NS;
        notice("cannot track process %d: user %u is at the limit of %s", identity->pid,
               identity->user,
               !left.processes ? "processes"
               : !left.memory  ? "memory; raise --user-memory"
                               : "open files; raise the daemon's (LimitNOFILE, ulimit -Hn)");
    }
    return false;
}

struct producer *producer_table_admit(struct producer_table *table,
                                      const struct producer_identity *identity,
                                      enum found_by found_by) {
    if (!table->recent || table->recent->key.pid != identity->pid)
        table->recent = producer_table_newest(table, identity->pid);
    struct producer *newest = table->recent;
    for (struct producer *known = newest; known; known = producer_table_older(table, known->key)) {
        if (same_producer(&known->identity, identity)) {
            known->identity.exec_count = MAX(known->identity.exec_count, identity->exec_count);
            return known;
        }
    }
    for (struct producer *known = newest; known; known = producer_table_older(table, known->key))
        if (found_by == FOUND_BY_EVENT && known->identity.exec_count)
            producer_supersede(known);
        else
            producer_inspect(known);
    if (!has_room(table, identity))
        return NULL;
    struct producer *producer = producer_new(table->context, identity);
    g_tree_insert(table->producers, &producer->key, producer);
    table->recent = producer;
    return producer;
}

struct producer_table *producer_table_new(struct producer_context *context) {
    struct producer_table *table = g_new(struct producer_table, 1);
    *table = (struct producer_table){
        .context = context,
        .producers = g_tree_new(compare_keys),
        .expiry = timer_new(context->loop, on_expiry, table),
    };
    return table;
}
