#include "profile/formats/perf_data/deferred_chains.h"

#include <glib.h>

struct deferred_chains {
    GHashTable *distinct; /* GBytes */
    GHashTable *by_cookie;
};

struct deferred_chains *deferred_chains_new(void) {
    struct deferred_chains *chains = g_new(struct deferred_chains, 1);
    chains->distinct =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    chains->by_cookie = g_hash_table_new(NULL, NULL);
    return chains;
}

void deferred_chains_free(struct deferred_chains *chains) {
    g_hash_table_unref(chains->distinct);
    g_hash_table_unref(chains->by_cookie);
    g_free(chains);
}

bool deferred_chains_add(struct deferred_chains *chains, const uint8_t *bytes) {
    struct cursor body = record_body(bytes, &(struct perf_event_header){0});
    uint64_t cookie = cursor_u64(&body);
    uint64_t depth = cursor_u64(&body);
    const uint8_t *addresses = cursor_skip(&body, depth, sizeof(uint64_t));
    if (body.overrun)
        return false;
    g_autoptr(GBytes) chain = g_bytes_new(addresses, depth * sizeof(uint64_t));
    if (!g_hash_table_contains(chains->distinct, chain))
        g_hash_table_add(chains->distinct, g_bytes_ref(chain));
    g_hash_table_insert(chains->by_cookie, GSIZE_TO_POINTER(cookie),
                        g_hash_table_lookup(chains->distinct, chain));
    return true;
}

void deferred_chains_complete(const struct deferred_chains *chains, struct sample *sample,
                              const struct perf_event_attr *attr, struct address_buffer *buffer) {
    GBytes *chain = g_hash_table_lookup(chains->by_cookie, GSIZE_TO_POINTER(sample->cookie));
    if (!chain)
        return;
    gsize size;
    const uint64_t *callers = g_bytes_get_data(chain, &size);
    size_t count = size / sizeof *callers;
    size_t first = (size_t)(sample->addresses - buffer->addresses);
    /* A sample in user code has its own address already, which the chain repeats. */
    sample->depth = sample->kernel_depth ?: !count;
    for (size_t i = 0; i < count && first + sample->depth < SAMPLE_MAX_DEPTH; i++)
        buffer->addresses[first + sample->depth++] = callers[i];
    sample->chain_is_cut |= count >= (size_t)(attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH);
}
