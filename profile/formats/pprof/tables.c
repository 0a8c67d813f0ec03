#include "profile/formats/pprof/tables.h"

#include <string.h>

#include "base/text.h"
#include "profile/formats/frame_names.h"
#include "profile/runtimes/names.h"

/* Files hold these as numbers, so a new one goes at the end of its enum. */
G_STATIC_ASSERT(TIER_OPTIMIZING == 4 && WEIGHT_EVENTS == 2);

#define MAX_INLINED_FRAMES 1024
#define NO_KIND ((enum frame_kind)FRAME_KINDS)

struct string {
    struct wire bytes;
    const char *added;
};

struct entry {
    uint64_t id;
    struct wire message;
    bool is_added;
    uint32_t added;        /* its id in the profile */
    enum frame_kind given; /* for a function: the kind that its caller suggested */
    const char *file;      /* likewise */
};

static int by_id(gconstpointer left, gconstpointer right) {
    const struct entry *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static void sort_by_id(GArray *table) {
    for (guint i = 1; i < table->len; i++)
        if (g_array_index(table, struct entry, i).id < g_array_index(table, struct entry, i - 1).id)
            g_array_sort(table, by_id);
}

static GArray *table_for(const struct pprof_tables *tables, uint64_t field) {
    return field == PROFILE_MAPPING    ? tables->mappings
           : field == PROFILE_FUNCTION ? tables->functions
           : field == PROFILE_LOCATION ? tables->locations
           : field == PROFILE_VERSION  ? tables->versions
                                       : NULL;
}

struct pprof_tables pprof_tables_new(struct wire file, struct profile *profile) {
    struct pprof_tables tables = {
        .profile = profile,
        .fields.at = file.at,
        .others = g_byte_array_sized_new(1),
        .samples = g_array_new(FALSE, FALSE, sizeof(struct wire)),
        .strings = g_array_new(FALSE, FALSE, sizeof(struct string)),
        .mappings = g_array_new(FALSE, FALSE, sizeof(struct entry)),
        .functions = g_array_new(FALSE, FALSE, sizeof(struct entry)),
        .locations = g_array_new(FALSE, FALSE, sizeof(struct entry)),
        .versions = g_array_new(FALSE, FALSE, sizeof(struct entry)),
    };
    const uint8_t *start = file.at;
    for (struct wire_field field; wire_next_field(&file, &field); start = file.at) {
        GArray *table = table_for(&tables, field.id);
        if (table) {
            struct entry entry = {wire_number(field.bytes, ENTRY_ID), .message = field.bytes};
            tables.is_damaged |= !wire_is_whole(field.bytes);
            g_array_append_val(table, entry);
        } else if (field.id == PROFILE_STRING_TABLE) {
            g_array_append_vals(tables.strings, &(struct string){.bytes = field.bytes}, 1);
        } else if (field.id == PROFILE_SAMPLE) {
            g_array_append_val(tables.samples, field.bytes);
        } else if (field.id == PROFILE_RECORDING) {
            tables.own = field.bytes;
        } else {
            g_byte_array_append(tables.others, start, (guint)(file.at - start));
        }
    }
    tables.fields.end = file.at;
    tables.is_cut = file.at != file.end;
    sort_by_id(tables.mappings);
    sort_by_id(tables.functions);
    sort_by_id(tables.locations);
    return tables;
}

void pprof_tables_clear(struct pprof_tables *tables) {
    g_byte_array_unref(tables->others);
    g_array_unref(tables->samples);
    g_array_unref(tables->strings);
    g_array_unref(tables->mappings);
    g_array_unref(tables->functions);
    g_array_unref(tables->locations);
    g_array_unref(tables->versions);
}

static struct entry *find_entry(struct pprof_tables *tables, GArray *table, uint64_t id) {
    /* Most tools count from 1. */
    if (id - 1 < table->len && g_array_index(table, struct entry, id - 1).id == id)
        return &g_array_index(table, struct entry, id - 1);
    guint index;
    if (g_array_binary_search(table, &(struct entry){.id = id}, by_id, &index))
        return &g_array_index(table, struct entry, index);
    tables->is_damaged = true;
    return NULL;
}

/* NULL for the empty string. */
static struct string *string_at(struct pprof_tables *tables, uint64_t index) {
    if (index >= tables->strings->len) {
        tables->is_damaged = true;
        return NULL;
    }
    struct string *string = &g_array_index(tables->strings, struct string, index);
    return wire_size(string->bytes) > 0 ? string : NULL;
}

const char *pprof_string(struct pprof_tables *tables, uint64_t index) {
    struct string *string = string_at(tables, index);
    if (string && !string->added) {
        g_autofree char *bytes =
            g_strndup((const char *)string->bytes.at, wire_size(string->bytes));
        g_autofree char *text = printable(bytes);
        string->added = profile_add_string(tables->profile, text);
    }
    return string ? string->added : NULL;
}

const char *pprof_text(struct pprof_tables *tables, struct wire message, enum pprof_field field) {
    return pprof_string(tables, wire_number(message, field));
}

unsigned pprof_choice(struct pprof_tables *tables, struct wire message, enum pprof_field field,
                      unsigned count) {
    uint64_t number = wire_number(message, field);
    tables->is_damaged |= number >= count;
    return number < count ? (unsigned)number : 0;
}

static enum frame_kind kind_called(const char *name, size_t length) {
    enum frame_kind kind = 0;
    while (kind < FRAME_KINDS &&
           (*name != *frame_kind_name(kind) || strncmp(name, frame_kind_name(kind), length) != 0 ||
            frame_kind_name(kind)[length]))
        kind++;
    return kind;
}

/* A mapping such as "[compiled]" is ours. */
static enum frame_kind kind_of_mapping(const char *file) {
    if (!file || *file != '[' || !file[1])
        return NO_KIND;
    return g_str_has_prefix(file, "[kernel") ? FRAME_KERNEL
                                             : kind_called(file + 1, strlen(file) - 2);
}

/* For g_free, or NULL. Most names are known from an earlier file, so they skip the table of
 * strings. */
static char *copy_text(struct pprof_tables *tables, struct wire message, enum pprof_field field) {
    const struct string *string = string_at(tables, wire_number(message, field));
    return string ? g_strndup((const char *)string->bytes.at, wire_size(string->bytes)) : NULL;
}

static function_id add_function(struct pprof_tables *tables, struct wire message,
                                enum frame_kind given) {
    const char *own_kind = pprof_text(tables, message, FUNCTION_KIND);
    enum frame_kind kind = own_kind ? kind_called(own_kind, strlen(own_kind)) : given;
    /* Our system name is the symbol that reports are made from. Another tool's may be mangled. */
    g_autofree char *name =
        copy_text(tables, message, own_kind ? FUNCTION_SYSTEM_NAME : FUNCTION_NAME)
            ?: copy_text(tables, message, own_kind ? FUNCTION_NAME : FUNCTION_SYSTEM_NAME);
    if (!name)
        return profile_add_function(tables->profile, UNKNOWN_FRAME_NAME, FRAME_UNNAMED);
    return profile_add_function(tables->profile, name,
                                kind == NO_KIND ? frame_kind_from_name(name, FRAME_NATIVE) : kind);
}

static const char *add_source_file(struct pprof_tables *tables, struct wire function) {
    struct profile *profile = tables->profile;
    const char *file = pprof_text(tables, function, FUNCTION_FILENAME);
    if (file && !g_hash_table_contains(profile->source_origins, file)) {
        struct source_origin origin = {.loaded_by = (int64_t)(profile->info.start_unix_ns / 1000),
                                       .is_stored = true,
                                       .digest = wire_number(function, FUNCTION_SOURCE_DIGEST)};
        g_hash_table_insert(profile->source_origins, (gpointer)file,
                            g_memdup2(&origin, sizeof origin));
    }
    return file;
}

static struct frame function_frame(struct pprof_tables *tables, uint64_t id,
                                   enum frame_kind given) {
    struct entry *entry = find_entry(tables, tables->functions, id);
    if (!entry)
        return (struct frame){.function = add_function(tables, (struct wire){0}, given)};
    if (!entry->is_added || entry->given != given) {
        entry->added = add_function(tables, entry->message, given);
        entry->file = add_source_file(tables, entry->message);
        entry->given = given;
        entry->is_added = true;
    }
    return (struct frame){.function = entry->added, .file = entry->file};
}

static struct code_version read_version(struct pprof_tables *tables, struct wire message) {
    uint64_t since = wire_number(message, VERSION_SINCE);
    uint64_t until = wire_number(message, VERSION_UNTIL);
    struct code_version version = {
        .function =
            function_frame(tables, wire_number(message, VERSION_FUNCTION_ID), NO_KIND).function,
        .pid = (pid_t)wire_number(message, VERSION_PID),
        .tier = pprof_choice(tables, message, VERSION_TIER, TIER_OPTIMIZING + 1),
        .is_osr = wire_number(message, VERSION_IS_OSR),
        .address = wire_number(message, VERSION_ADDRESS),
        .size = wire_number(message, VERSION_SIZE),
        .since = since ? since + tables->time_shift : 0,
        .until = until ? until + tables->time_shift : TIME_NEVER,
    };
    struct wire_field code;
    if (wire_find_field(&message, VERSION_CODE, &code) && wire_size(code.bytes) == version.size)
        version.code = g_bytes_new(code.bytes.at, version.size);
    return version;
}

/* Code that outlives one recording is in the next one too, undated. */
static bool continues(const struct code_version *version, const struct code_version *earlier) {
    return !version->since && version->function == earlier->function &&
           version->pid == earlier->pid && version->address == earlier->address &&
           version->size == earlier->size &&
           (!version->code || !earlier->code || g_bytes_equal(version->code, earlier->code));
}

/* A hash, which may collide. */
static gpointer place_of(const struct code_version *version) {
    return GSIZE_TO_POINTER(version->address ^ (uint64_t)version->function << 40);
}

void pprof_add_versions(struct pprof_tables *tables) {
    struct profile *profile = tables->profile;
    g_autoptr(GHashTable) live = g_hash_table_new(NULL, NULL);
    for (version_id id = 1; id <= profile->versions->len; id++)
        if (profile_version(profile, id)->until == TIME_NEVER)
            g_hash_table_insert(live, place_of(profile_version(profile, id)), GUINT_TO_POINTER(id));
    for (guint i = 0; i < tables->versions->len; i++) {
        struct entry *entry = &g_array_index(tables->versions, struct entry, i);
        struct code_version version = read_version(tables, entry->message);
        entry->added = GPOINTER_TO_UINT(g_hash_table_lookup(live, place_of(&version)));
        struct code_version *earlier = entry->added ? profile_version(profile, entry->added) : NULL;
        if (earlier && continues(&version, earlier)) {
            earlier->until = version.until;
            earlier->code = earlier->code ?: g_steal_pointer(&version.code);
            g_bytes_unref(version.code);
        } else {
            entry->added = g_array_append_val(profile->versions, version)->len;
        }
    }
    for (guint i = 0; tables->versions->len && i < tables->locations->len; i++) {
        const struct entry *entry = &g_array_index(tables->locations, struct entry, i);
        if (wire_number(entry->message, LOCATION_VERSION_ID))
            pprof_location(tables, entry->id);
    }
}

static location_id add_location(struct pprof_tables *tables, struct wire message) {
    uint64_t in_mapping = wire_number(message, LOCATION_MAPPING_ID);
    uint64_t in_version = wire_number(message, LOCATION_VERSION_ID);
    struct entry *mapping = in_mapping ? find_entry(tables, tables->mappings, in_mapping) : NULL;
    struct entry *version = in_version ? find_entry(tables, tables->versions, in_version) : NULL;
    const char *file = mapping ? pprof_text(tables, mapping->message, MAPPING_FILENAME) : NULL;
    enum frame_kind kind = kind_of_mapping(file);

    struct frame frames[MAX_INLINED_FRAMES];
    struct location location = {
        .address = wire_number(message, LOCATION_ADDRESS),
        .module = kind == NO_KIND ? file : pprof_text(tables, message, LOCATION_MODULE),
        .tier = pprof_choice(tables, message, LOCATION_TIER, TIER_OPTIMIZING + 1),
        .cause = pprof_choice(tables, message, LOCATION_CAUSE, CAUSE_COUNT),
        .version = version ? version->added : NO_VERSION,
        .frames = frames,
    };
    struct wire_field next;
    bool has_next = wire_find_field(&message, LOCATION_LINE, &next);
    while (has_next && location.frame_count < MAX_INLINED_FRAMES) {
        struct wire line = next.bytes;
        has_next = wire_find_field(&message, LOCATION_LINE, &next);
        struct frame *frame = &frames[location.frame_count++];
        *frame = function_frame(tables, wire_number(line, LINE_FUNCTION_ID),
                                has_next ? FRAME_INLINED : kind);
        uint64_t number = wire_number(line, LINE_LINE);
        frame->line = number <= INT32_MAX ? (uint32_t)number : 0;
    }
    tables->is_damaged |= has_next;
    if (location.frame_count == 0)
        frames[location.frame_count++] =
            (struct frame){.function = file ? add_unnamed_in_file(tables->profile, file)
                                            : add_function(tables, (struct wire){0}, NO_KIND)};
    return profile_add_location(tables->profile, &location);
}

location_id pprof_location(struct pprof_tables *tables, uint64_t id) {
    struct entry *entry = find_entry(tables, tables->locations, id);
    if (!entry)
        return add_location(tables, (struct wire){0});
    if (!entry->is_added)
        entry->added = add_location(tables, entry->message);
    entry->is_added = true;
    return entry->added;
}
