#include "daemon/collector/account.h"

void accounts_init(struct accounts *accounts, size_t user_memory, size_t descriptors) {
    *accounts = (struct accounts){
        .user_limit = {.processes = MAX_PROCESSES_PER_USER,
                       .memory = user_memory,
                       .descriptors = descriptors / USER_SHARES},
        .by_user = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
}

void accounts_clear(struct accounts *accounts) {
    g_hash_table_unref(accounts->by_user);
}

static void exchange(struct holdings *sum, struct holdings before, struct holdings after) {
    sum->processes += after.processes - before.processes;
    sum->memory += after.memory - before.memory;
    sum->descriptors += after.descriptors - before.descriptors;
    sum->symbols += after.symbols - before.symbols;
}

void accounts_charge(struct accounts *accounts, uid_t user, struct holdings *held,
                     struct holdings now) {
    struct holdings *account = g_hash_table_lookup(accounts->by_user, GUINT_TO_POINTER(user));
    if (!account) {
        account = g_new0(struct holdings, 1);
        g_hash_table_insert(accounts->by_user, GUINT_TO_POINTER(user), account);
    }
    exchange(account, *held, now);
    exchange(&accounts->total, *held, now);
    *held = now;
    if (!account->processes)
        g_hash_table_remove(accounts->by_user, GUINT_TO_POINTER(user));
}

static size_t left(size_t limit, size_t used) {
    return limit - MIN(limit, used);
}

static struct holdings room(struct holdings limit, size_t shares, struct holdings used) {
    return (struct holdings){.processes = left(limit.processes * shares, used.processes),
                             .memory = left(limit.memory * shares, used.memory),
                             .descriptors = left(limit.descriptors * shares, used.descriptors)};
}

struct holdings accounts_user_room(const struct accounts *accounts, uid_t user) {
    const struct holdings *account = g_hash_table_lookup(accounts->by_user, GUINT_TO_POINTER(user));
    return account ? room(accounts->user_limit, 1, *account) : accounts->user_limit;
}

struct holdings accounts_common_room(const struct accounts *accounts) {
    return room(accounts->user_limit, USER_SHARES, accounts->total);
}

struct holdings accounts_room(const struct accounts *accounts, uid_t user) {
    struct holdings own = accounts_user_room(accounts, user);
    struct holdings common = accounts_common_room(accounts);
    return (struct holdings){.processes = MIN(own.processes, common.processes),
                             .memory = MIN(own.memory, common.memory),
                             .descriptors = MIN(own.descriptors, common.descriptors)};
}
