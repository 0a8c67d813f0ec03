#include "profile/symbols/versions.h"

#include <stubscope/journal.h>

#include "base/hash.h"
#include "profile/code/follow.h"
#include "profile/disassembler/disassembler.h"
#include "profile/runtimes/names.h"
#include "profile/symbols/generated_frames.h"

#define COMPILATIONS_MAX 200000
#define VERSION_SIZE_MAX (512 << 10)
#define CODE_HELD_MAX (32 << 20)
#define CODE_KEPT_MAX (2 << 20)
#define HOT_CODE_MAX (128 << 10)

struct entry {
    /* It has no pointer, since symbols and files are freed. */
    struct version_key {
        uint64_t place, size, stamp;
        pid_t pid;
        guint name_hash;
    } key;
    version_id id;
    uint64_t loaded_at; /* 0 while it is known only from after a move */
    uint64_t placed_at; /* when it last moved, or was loaded */
    uint64_t samples;
    bool asked_for_code;
    uint8_t *steps_back; /* by offset; made on first use */
};

struct versions {
    struct profile *profile;
    GHashTable *by_key;
    GPtrArray *entries; /* by id less one */
    size_t code_held, hot_code;
    bool overflowed;
};

static guint hash_key(gconstpointer pointer) {
    const struct version_key *key = pointer;
    return (guint)hash_slot(key->place * GOLDEN_RATIO + key->stamp, 32);
}

static gboolean equal_keys(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(struct version_key)) == 0;
}

static void entry_free(gpointer pointer) {
    struct entry *entry = pointer;
    g_free(entry->steps_back);
    g_free(entry);
}

struct versions *versions_new(struct profile *profile) {
    struct versions *versions = g_new(struct versions, 1);
    *versions = (struct versions){
        .profile = profile,
        .by_key = g_hash_table_new_full(hash_key, equal_keys, NULL, entry_free),
        .entries = g_ptr_array_new(),
    };
    return versions;
}

void versions_free(struct versions *versions) {
    if (!versions)
        return;
    g_hash_table_unref(versions->by_key);
    g_ptr_array_unref(versions->entries);
    g_free(versions);
}

static struct entry *find(const struct versions *versions, struct version_key key) {
    return g_hash_table_lookup(versions->by_key, &key);
}

static version_id append(struct versions *versions, struct version_key key,
                         struct code_version version) {
    version.pid = key.pid;
    version.size = key.size;
    version.until = TIME_NEVER;
    return g_array_append_val(versions->profile->versions, version)->len;
}

static struct entry *add(struct versions *versions, struct version_key key,
                         struct code_version version) {
    version_id id = append(versions, key, version);
    struct entry *entry = g_memdup2(&(struct entry){key, .id = id}, sizeof *entry);
    g_hash_table_add(versions->by_key, entry);
    g_ptr_array_set_size(versions->entries, (int)id);
    return versions->entries->pdata[id - 1] = entry;
}

static bool was_moved(const struct code_symbol *symbol) {
    return symbol->flags & PERFMAP_JOURNAL_MOVED;
}

/* In a journal, code keeps its number when a collector moves it, and so stays one version. A JIT
 * may also give that number to the function's next compilation. */
static struct version_key key_of(const struct versions *versions, const struct code_source *source,
                                 const struct code_symbol *symbol) {
    const struct span *span = &symbol->span;
    struct version_key by_place = {span->address, span->size, span->since, source->code->pid,
                                   g_str_hash(symbol->symbol)};
    if (source->format != CODE_FORMAT_JOURNAL)
        return by_place;
    struct version_key by_number = by_place;
    by_number.place = symbol->index;
    by_number.stamp = source->reader->journal.header.id;
    const struct entry *first = was_moved(symbol) ? NULL : find(versions, by_number);
    return first && first->loaded_at && first->loaded_at != span->since ? by_place : by_number;
}

static bool is_on_samples_clock(const struct code_source *source) {
    return code_source_is_timed(source) && !source->clock_error && !source->inherited &&
           source->code->clock->kind == SAMPLE_CLOCK_MONOTONIC;
}

/* 0 unless that was during the recording. A load in a JVM's journal is dated up to a second early,
 * and what an attach found may be of any age. */
static uint64_t compiled_at(const struct versions *versions, const struct code_source *source,
                            const struct code_symbol *symbol, bool in_jvm) {
    if (was_moved(symbol) ||
        (in_jvm && source->format == CODE_FORMAT_JOURNAL && !symbol->backdating_us))
        return 0;
    uint64_t time = symbol->span.since + symbol->backdating_us * UINT64_C(1000);
    return time >= versions->profile->info.start_time ? MIN(time, symbol->span.until) : 0;
}

static void update_times(struct versions *versions, struct entry *entry,
                         const struct code_source *source, const struct code_symbol *symbol,
                         bool in_jvm) {
    const struct span *span = &symbol->span;
    struct code_version *version = profile_version(versions->profile, entry->id);
    if (!was_moved(symbol))
        entry->loaded_at = span->since;
    if (!is_on_samples_clock(source))
        return;
    version->since = compiled_at(versions, source, symbol, in_jvm) ?: version->since;
    if (span->since >= entry->placed_at) {
        entry->placed_at = span->since;
        version->until = span->until;
    }
}

static struct code_version version_of(const struct code_symbol *symbol, function_id function) {
    struct parsed_name name = parse_name(symbol->symbol);
    return (struct code_version){function, .tier = name.tier, .is_osr = name.is_osr,
                                 .address = symbol->span.address};
}

version_id versions_add_generated(struct versions *versions, const struct code_source *source,
                                  const struct code_symbol *symbol, function_id function,
                                  bool in_jvm) {
    struct version_key key = key_of(versions, source, symbol);
    struct entry *entry = find(versions, key) ?: add(versions, key, version_of(symbol, function));
    update_times(versions, entry, source, symbol, in_jvm);
    return entry->id;
}

version_id versions_add_native(struct versions *versions, const struct binary *binary,
                               struct span extent, function_id function) {
    struct version_key key = {extent.address, extent.size, (uint64_t)binary->file.mapped_by,
                              .name_hash = g_str_hash(binary->file.path)};
    struct code_version version = {function, .address = extent.address};
    return (find(versions, key) ?: add(versions, key, version))->id;
}

struct walk {
    struct versions *versions;
    const struct code_source *source;
    bool in_jvm;
    bool needs_entries; /* a later sample, move or walk may seek what this one adds */
};

static bool add_compilation(const struct span *span, void *context) {
    const struct walk *walk = context;
    const struct code_symbol *symbol = (const struct code_symbol *)span;
    struct versions *versions = walk->versions;
    struct profile *profile = versions->profile;
    struct version_key key = key_of(versions, walk->source, symbol);
    struct entry *entry = find(versions, key);
    if (entry)
        update_times(versions, entry, walk->source, symbol, walk->in_jvm);
    if (entry || !compiled_at(versions, walk->source, symbol, walk->in_jvm) ||
        generated_kind(walk->source, symbol, walk->in_jvm) != FRAME_COMPILED)
        return true;
    versions->overflowed |= profile->versions->len >= COMPILATIONS_MAX;
    if (versions->overflowed)
        return true;
    struct code_version version =
        version_of(symbol, add_generated_function(profile, walk->source, symbol, walk->in_jvm));
    update_times(versions,
                 walk->needs_entries ? add(versions, key, version)
                                     : &(struct entry){.id = append(versions, key, version)},
                 walk->source, symbol, walk->in_jvm);
    return true;
}

void versions_add_compilations(struct versions *versions, const struct process_table *processes,
                               bool retired_only) {
    if (versions->profile->info.is_windowed)
        return;
    const GPtrArray *all = process_table_processes(processes);
    for (guint i = 0; i < all->len; i++) {
        const struct recorded_process *process = all->pdata[i];
        bool has_journal = process_code_newest(process->code, CODE_FORMAT_JOURNAL);
        bool is_last_look = !retired_only || process->ended;
        for (guint j = 0; j < process->code->sources->len; j++) {
            struct code_source *source = process_code_source(process->code, j);
            /* Our jitdump repeats the journal. A file that no sample needed stays unread. */
            if ((has_journal && source->format == CODE_FORMAT_JITDUMP) ||
                !source->reader->progress.offset || !is_on_samples_clock(source))
                continue;
            if (is_last_look)
                code_source_read(source);
            bool needs_entries = retired_only || source->format == CODE_FORMAT_JOURNAL;
            code_table_visit(source->table, !is_last_look, add_compilation,
                             &(struct walk){versions, source, process->is_jvm, needs_entries});
        }
    }
}

bool versions_ask_for_code(struct versions *versions, version_id id) {
    struct entry *entry = versions->entries->pdata[id - 1];
    if (entry->asked_for_code || entry->key.size > VERSION_SIZE_MAX ||
        versions->code_held > CODE_HELD_MAX)
        return false;
    versions->code_held += entry->key.size;
    return entry->asked_for_code = true;
}

bool versions_turns_hot(struct versions *versions, version_id id) {
    struct entry *entry = versions->entries->pdata[id - 1];
    uint64_t size = entry->key.size;
    if (versions->profile->info.is_windowed || ++entry->samples != 8 + size / 64 ||
        size > WHOLE_VERSION_MAX || versions->hot_code > HOT_CODE_MAX ||
        !profile_version(versions->profile, id)->code)
        return false;
    versions->hot_code += size;
    return true;
}

unsigned versions_step_back(struct versions *versions, version_id id, uint64_t offset) {
    struct entry *entry = versions->entries->pdata[id - 1];
    GBytes *code = profile_version(versions->profile, id)->code;
    if (code && !entry->steps_back)
        entry->steps_back = find_steps_back(g_bytes_get_data(code, NULL), entry->key.size);
    return entry->steps_back && offset < entry->key.size ? entry->steps_back[offset] : 0;
}

void versions_finish(struct versions *versions) {
    if (versions->overflowed)
        profile_note(versions->profile,
                     "past the first %d compilations, only those with samples are kept",
                     COMPILATIONS_MAX);
    g_autoptr(GArray) hottest = profile_hottest_versions(versions->profile);
    uint64_t room = CODE_KEPT_MAX;
    for (guint i = 0; i < hottest->len; i++) {
        struct code_version *version = profile_version(
            versions->profile, g_array_index(hottest, struct weighed_version, i).id);
        if (version->size > room)
            g_clear_pointer(&version->code, g_bytes_unref);
        room -= version->code ? version->size : 0;
    }
}
