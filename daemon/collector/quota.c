#include "daemon/collector/quota.h"

struct quotas quotas_new(size_t user_memory, size_t descriptors) {
    return (struct quotas){
        .user_limit = {.processes = MAX_PROCESSES_PER_USER,
                       .memory = user_memory,
                       .descriptors = descriptors / USER_SHARES},
        .by_user = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
}

static void adjust(struct resources *sum, struct resources before, struct resources after) {
    sum->processes += after.processes - before.processes;
    sum->memory += after.memory - before.memory;
    sum->descriptors += after.descriptors - before.descriptors;
    sum->symbols += after.symbols - before.symbols;
}

void quotas_charge(struct quotas *quotas, uid_t user, struct resources *charged,
                   struct resources now) {
    struct resources *used = g_hash_table_lookup(quotas->by_user, GUINT_TO_POINTER(user));
    if (!used) {
        used = g_new0(struct resources, 1);
        g_hash_table_insert(quotas->by_user, GUINT_TO_POINTER(user), used);
    }
    adjust(used, *charged, now);
    adjust(&quotas->total, *charged, now);
    *charged = now;
    if (!used->processes)
        g_hash_table_remove(quotas->by_user, GUINT_TO_POINTER(user));
}

static size_t left(size_t limit, size_t used) {
    return limit - MIN(limit, used);
}

static struct resources left_of(struct resources limit, size_t shares, struct resources used) {
    return (struct resources){.processes = left(limit.processes * shares, used.processes),
                              .memory = left(limit.memory * shares, used.memory),
                              .descriptors = left(limit.descriptors * shares, used.descriptors)};
}

struct resources quotas_left_for_all(const struct quotas *quotas) {
    return left_of(quotas->user_limit, USER_SHARES, quotas->total);
}

struct resources quotas_left(const struct quotas *quotas, uid_t user) {
    const struct resources *used = g_hash_table_lookup(quotas->by_user, GUINT_TO_POINTER(user));
    struct resources own = used ? left_of(quotas->user_limit, 1, *used) : quotas->user_limit;
    struct resources all = quotas_left_for_all(quotas);
    return (struct resources){.processes = MIN(own.processes, all.processes),
                              .memory = MIN(own.memory, all.memory),
                              .descriptors = MIN(own.descriptors, all.descriptors)};
}
