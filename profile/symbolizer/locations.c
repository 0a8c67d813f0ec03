#include "profile/symbolizer/locations.h"

#include <string.h>

#define MEMO_BITS 15
#define TEXT_CHUNK_SIZE 4096

struct memo {
    const void *owner;
    uint64_t address;
    const struct location *location;
};

struct locations {
    GHashTable *all;
    GStringChunk *texts;
    struct memo memos[1 << MEMO_BITS];
};

static guint hash_location(gconstpointer key) {
    const struct location *location = key;
    guint hash = location->doubt + (location->file ? g_str_hash(location->file) : 0);
    for (size_t i = 0; i < location->frame_count; i++)
        hash = hash * 31 + g_str_hash(location->frames[i].name);
    return hash;
}

static gboolean equal_locations(gconstpointer first, gconstpointer second) {
    const struct location *a = first;
    const struct location *b = second;
    if (a->doubt != b->doubt || a->frame_count != b->frame_count || g_strcmp0(a->file, b->file))
        return FALSE;
    for (size_t i = 0; i < a->frame_count; i++)
        if (a->frames[i].kind != b->frames[i].kind ||
            strcmp(a->frames[i].name, b->frames[i].name) != 0)
            return FALSE;
    return TRUE;
}

struct locations *locations_new(void) {
    struct locations *locations = g_new0(struct locations, 1);
    locations->all = g_hash_table_new_full(hash_location, equal_locations, g_free, NULL);
    locations->texts = g_string_chunk_new(TEXT_CHUNK_SIZE);
    return locations;
}

void locations_free(struct locations *locations) {
    g_hash_table_unref(locations->all);
    g_string_chunk_free(locations->texts);
    g_free(locations);
}

const char *locations_keep(struct locations *locations, const char *text) {
    return text ? g_string_chunk_insert_const(locations->texts, text) : NULL;
}

static const struct location *intern(struct locations *locations, const struct location *head,
                                     const struct frame *frames) {
    struct location *location = g_malloc(sizeof *head + head->frame_count * sizeof *frames);
    *location = *head;
    memcpy(location->frames, frames, head->frame_count * sizeof *frames);
    const struct location *known = g_hash_table_lookup(locations->all, location);
    if (known) {
        g_free(location);
        return known;
    }
    g_hash_table_add(locations->all, location);
    return location;
}

const struct location *location_named(struct locations *locations, const char *file,
                                      const struct frame *frames, size_t count) {
    return intern(locations, &(struct location){NAMING_NAMED, DOUBT_NONE, file, count}, frames);
}

const struct location *location_unnamed(struct locations *locations, const char *file,
                                        enum doubt doubt, const char *name) {
    return intern(locations, &(struct location){NAMING_UNNAMED, doubt, file, 1},
                  &(struct frame){name, FRAME_UNNAMED});
}

const struct location *location_ambiguous(struct locations *locations, const char *file,
                                          enum doubt doubt, const char *one, const char *other) {
    bool in_order = strcmp(one, other) < 0;
    g_autofree char *name = g_strdup_printf(AMBIGUOUS_FRAME_PREFIX ": %s | %s]",
                                            in_order ? one : other, in_order ? other : one);
    return intern(locations, &(struct location){NAMING_AMBIGUOUS, doubt, file, 1},
                  &(struct frame){locations_keep(locations, name), FRAME_AMBIGUOUS});
}

static size_t memo_slot(const void *owner, uint64_t address) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return (address + (uintptr_t)owner * 31) * golden_ratio >> (64 - MEMO_BITS);
}

const struct location *locations_recall(const struct locations *locations, const void *owner,
                                        uint64_t address) {
    const struct memo *memo = &locations->memos[memo_slot(owner, address)];
    return memo->owner == owner && memo->address == address ? memo->location : NULL;
}

const struct location *locations_remember(struct locations *locations, const void *owner,
                                          uint64_t address, const struct location *location) {
    locations->memos[memo_slot(owner, address)] = (struct memo){owner, address, location};
    return location;
}
