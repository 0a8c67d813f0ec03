/* The JSON is {names, files, locations, versions, cut}:
 *
 *   file      {name, changed, lines: {NUMBER: TEXT}}
 *   location  [id, version, offset in it, then for each frame from the innermost: name, file, line]
 *   version   {id, name, tier, osr, pid, address, size, since, rows: "OFFSET SIZE TEXT\n"...}
 *
 * Names and files are indexes, and a file of -1 is none. Sampled versions alone are listed. */
#include "profile/report/listing.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/text.h"
#include "profile/disassembler/disassembler.h"
#include "profile/report/source_files.h"
#include "profile/unwind/instructions.h"

#define FRAMES_MAX 200000
#define SOURCE_TEXT_MAX (3 << 20)
#define LINES_AROUND 2
#define ROWS_MAX 60000
#define ROWS_AROUND 6
/* A version is listed whole if it is small, or if it is hot and not huge. */
#define SMALL_VERSION 512
#define HUGE_VERSION 16384
#define HOT_VERSIONS 20

struct listing {
    const struct profile *profile;
    struct source_files *sources;
    json_t *names, *files, *locations, *versions;
    GHashTable *name_indexes, *file_indexes; /* each plus 1 */
    GArray **sampled_offsets;                /* by version; NULL where none is listed */
    size_t frames, source_text, rows;
};

struct weighed_location {
    location_id id;
    double total;
};

static int heavier_first(const void *left, const void *right) {
    const struct weighed_location *a = left, *b = right;
    return a->total != b->total ? (a->total < b->total) - (a->total > b->total)
                                : (a->id > b->id) - (a->id < b->id);
}

/* Only for ranking, so a location that recurses may count more than once. */
static struct weighed_location *hottest_locations(const struct profile *profile) {
    guint count = profile->locations->len;
    struct weighed_location *locations = g_new0(struct weighed_location, count + 1);
    for (location_id id = 0; id < count; id++)
        locations[id].id = id;
    stack_id stack_count = profile->stacks.stacks->len;
    g_autofree double *weights = g_new0(double, stack_count + 1);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        weights[sample->stack] += sample->weight;
    }
    for (stack_id stack = stack_count; stack-- > EMPTY_STACK + 1;) {
        const struct stack *node = stack_table_at(&profile->stacks, stack);
        weights[node->caller] += weights[stack];
        locations[node->top].total += weights[stack];
    }
    qsort(locations, count, sizeof *locations, heavier_first);
    return locations;
}

static json_t *name_index(struct listing *listing, function_id function) {
    const char *name = profile_function(listing->profile, function)->name;
    size_t index = GPOINTER_TO_SIZE(g_hash_table_lookup(listing->name_indexes, name));
    if (!index) {
        json_array_append_new(listing->names, json_string(name));
        index = json_array_size(listing->names);
        g_hash_table_insert(listing->name_indexes, (gpointer)name, GSIZE_TO_POINTER(index));
    }
    return json_integer((json_int_t)index - 1);
}

static void quote_around(struct listing *listing, json_t *lines, const struct location *location,
                         struct frame frame) {
    uint64_t last = (uint64_t)frame.line + LINES_AROUND;
    for (uint64_t line = frame.line - MIN(frame.line - 1, LINES_AROUND); line <= last; line++) {
        char number[24];
        g_snprintf(number, sizeof number, "%" PRIu64, line);
        if (json_object_get(lines, number))
            continue;
        frame.line = (uint32_t)line;
        g_autofree char *text = source_files_line(listing->sources, location, &frame);
        if (!text)
            return;
        json_object_set_new(lines, number, json_string(text));
        listing->source_text += strlen(text) + strlen(number);
    }
}

static json_t *file_index(struct listing *listing, const struct location *location,
                          const struct frame *frame) {
    if (!frame->file || !frame->line)
        return json_integer(-1);
    bool has_room = listing->source_text < SOURCE_TEXT_MAX;
    size_t index = GPOINTER_TO_SIZE(g_hash_table_lookup(listing->file_indexes, frame->file));
    if (!index) {
        g_autofree char *name = printable(frame->file);
        bool changed = has_room && source_files_changed(listing->sources, location, frame);
        json_array_append_new(listing->files,
                              json_pack("{ss sb s{}}", "name", name, "changed", changed, "lines"));
        index = json_array_size(listing->files);
        g_hash_table_insert(listing->file_indexes, (gpointer)frame->file, GSIZE_TO_POINTER(index));
    }
    if (has_room)
        quote_around(listing, json_object_get(json_array_get(listing->files, index - 1), "lines"),
                     location, *frame);
    return json_integer((json_int_t)index - 1);
}

static void add_location(struct listing *listing, const struct weighed_location *weighed) {
    const struct location *location = profile_location(listing->profile, weighed->id);
    uint32_t offset = 0;
    if (location->version) {
        offset = (uint32_t)(location->address -
                            profile_version(listing->profile, location->version)->address);
        GArray **offsets = &listing->sampled_offsets[location->version];
        *offsets = *offsets ?: g_array_new(FALSE, FALSE, sizeof offset);
        g_array_append_val(*offsets, offset);
    } else if (!location->frames->line) {
        return;
    }
    json_t *entry = json_pack("[III]", (json_int_t)weighed->id, (json_int_t)location->version,
                              (json_int_t)offset);
    for (const struct frame *frame = location->frames;
         frame < location->frames + location->frame_count; frame++) {
        json_array_append_new(entry, name_index(listing, frame->function));
        json_array_append_new(entry, file_index(listing, location, frame));
        json_array_append_new(entry, json_integer(frame->line));
    }
    json_array_append_new(listing->locations, entry);
    listing->frames += location->frame_count;
}

/* Returns its size. */
static size_t add_row(struct listing *listing, GString *rows, const struct stub_descriptor *stub,
                      size_t offset) {
    struct stub_instruction instruction = disassemble(stub, offset);
    size_t size = MAX(instruction.length, 1);
    char numbers[48];
    snprintf(numbers, sizeof numbers, "%zu %zu ", offset, size);
    g_string_append(g_string_append(rows, numbers),
                    instruction.length ? instruction.text : "(data)");
    g_string_append_c(rows, '\n');
    listing->rows++;
    return size;
}

static json_t *rows_of(struct listing *listing, const struct code_version *version,
                       const GArray *sampled, bool whole) {
    size_t size;
    struct stub_descriptor stub = {.begin = version->address,
                                   .bytes = g_bytes_get_data(version->code, &size)};
    stub.end = stub.begin + size;
    g_autoptr(GString) rows = g_string_new(NULL);
    for (size_t at = 0; whole && at < size;)
        at += add_row(listing, rows, &stub, at);
    if (whole)
        return json_string(rows->str);
    g_autofree bool *has_samples = g_new0(bool, size);
    size_t end = 0;
    for (guint i = 0; i < sampled->len; i++) {
        uint32_t offset = g_array_index(sampled, uint32_t, i);
        if (offset < size)
            has_samples[offset] = true;
        end = MAX(end, (size_t)offset + 1);
    }
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(size_t));
    guint next = 0, last = 0; /* the rows to list, by their place in `starts` */
    for (size_t at = 0, length; at < size && (at < end || next < last); at += length) {
        length = instruction_decode(stub.bytes + at, size - at).size ?: disassemble(&stub, at).length ?: 1;
        guint place = g_array_append_val(starts, at)->len - 1;
        if (memchr(has_samples + at, true, length)) {
            next = MAX(next, place - MIN(place, ROWS_AROUND));
            last = place + 1 + ROWS_AROUND;
        }
        for (; next <= place && next < last; next++)
            add_row(listing, rows, &stub, g_array_index(starts, size_t, next));
    }
    return json_string(rows->str);
}

static void add_version(struct listing *listing, version_id id, bool is_hot) {
    g_autoptr(GArray) sampled = g_steal_pointer(&listing->sampled_offsets[id]);
    if (!sampled)
        return;
    const struct code_version *version = profile_version(listing->profile, id);
    json_t *rows = NULL;
    if (version->code && listing->rows < ROWS_MAX)
        rows = rows_of(listing, version, sampled,
                       version->size <= (is_hot ? HUGE_VERSION : SMALL_VERSION));
    char address[24] = "0";
    if (rows)
        g_snprintf(address, sizeof address, "0x%" PRIx64, version->address);
    uint64_t start = listing->profile->info.start_time;
    json_array_append_new(
        listing->versions,
        json_pack("{sI so si sb si ss sf so* so*}", "id", (json_int_t)id, "name",
                  name_index(listing, version->function), "tier", version->tier, "osr",
                  version->is_osr, "pid", version->pid, "address", address, "size",
                  (double)version->size, "since",
                  version->since > start ? json_real((double)(version->since - start)) : NULL,
                  "rows", rows));
}

char *listings_as_json(const struct profile *profile) {
    g_autoptr(SourceFiles) sources = source_files_new(profile);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autofree GArray **offsets = g_new0(GArray *, profile->versions->len + 1);
    struct listing listing = {profile,      sources,      json_array(),
                              json_array(), json_array(), json_array(),
                              names,        files,        .sampled_offsets = offsets};
    g_autofree struct weighed_location *hottest = hottest_locations(profile);
    const struct weighed_location *next = hottest;
    while (next->total > 0 && listing.frames < FRAMES_MAX)
        add_location(&listing, next++);

    g_autoptr(GArray) versions = profile_hottest_versions(profile);
    for (guint i = 0; i < versions->len; i++)
        add_version(&listing, g_array_index(versions, struct weighed_version, i).id,
                    i < HOT_VERSIONS);
    for (version_id id = 1; id <= profile->versions->len; id++)
        add_version(&listing, id, false);

    json_t *all =
        json_pack("{so so so so sb}", "names", listing.names, "files", listing.files, "locations",
                  listing.locations, "versions", listing.versions, "cut", next->total > 0);
    char *text = json_dumps(all, JSON_COMPACT);
    json_decref(all);
    return text;
}
