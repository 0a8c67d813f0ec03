/* The JSON is {names, files, locations, versions, cut}:
 *
 *   file      {name, changed, lines: {NUMBER: TEXT}}
 *   location  [id, version, offset in it, then for each frame from the innermost: name, file, line]
 *   version   {id, name, tier, osr, pid, address, size, since, rows: "OFFSET SIZE TEXT\n"...}
 *
 * Names and files are indexes, and a file of -1 is none. Sampled versions alone are listed.
 * Jansson writes what holds users' text, and is too slow for the rest. */
#include "profile/report/listing.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/text.h"
#include "profile/report/instruction_rows.h"
#include "profile/report/numbers.h"
#include "profile/report/source_files.h"

#define FRAMES_MAX 130000
#define SOURCE_TEXT_MAX (3 << 20)
#define LINES_AROUND 2
#define ROWS_MAX 60000
/* A version is listed whole if it is small, or if it is hot and not huge. */
#define SMALL_VERSION 512
#define HOT_VERSIONS 20

struct listing {
    const struct profile *profile;
    struct source_files *sources;
    GString *out;
    json_t *names, *files;
    GHashTable *name_indexes, *file_indexes; /* each plus 1 */
    GArray **sampled_offsets;                /* by version; NULL where none is listed */
    size_t frames, source_text;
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

static size_t name_index(struct listing *listing, function_id function) {
    const char *name = profile_function(listing->profile, function)->name;
    size_t index = GPOINTER_TO_SIZE(g_hash_table_lookup(listing->name_indexes, name));
    if (!index) {
        json_array_append_new(listing->names, json_string(name));
        index = json_array_size(listing->names);
        g_hash_table_insert(listing->name_indexes, (gpointer)name, GSIZE_TO_POINTER(index));
    }
    return index - 1;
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

static size_t file_index(struct listing *listing, const struct location *location,
                         const struct frame *frame) {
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
    return index - 1;
}

/* Each element has been followed by a comma. */
static void end_array(GString *out) {
    g_string_truncate(out, out->len - (out->str[out->len - 1] == ','));
    g_string_append(out, "],");
}

static void add_location(struct listing *listing, const struct weighed_location *weighed) {
    const struct location *location = profile_location(listing->profile, weighed->id);
    uint32_t offset = 0;
    if (location->version) {
        offset = (uint32_t)(location->address -
                            profile_version(listing->profile, location->version)->address);
        GArray **offsets = &listing->sampled_offsets[location->version];
        if (weighed->total > 0) {
            *offsets = *offsets ?: g_array_new(FALSE, FALSE, sizeof offset);
            g_array_append_val(*offsets, offset);
        }
    } else if (!location->frames->line) {
        return;
    }
    GString *out = g_string_append_c(listing->out, '[');
    append_number(out, weighed->id, ',');
    append_number(out, location->version, ',');
    append_number(out, offset, ',');
    for (const struct frame *frame = location->frames;
         frame < location->frames + location->frame_count; frame++) {
        append_number(out, name_index(listing, frame->function), ',');
        if (frame->file && frame->line)
            append_number(out, file_index(listing, location, frame), ',');
        else
            g_string_append(out, "-1,");
        append_number(out, frame->line, ',');
    }
    end_array(out);
    listing->frames += location->frame_count;
}

static void queue_version(struct listing *listing, GArray *queue, version_id id, bool is_hot) {
    const struct code_version *version = profile_version(listing->profile, id);
    struct instruction_rows rows = {version, g_steal_pointer(&listing->sampled_offsets[id]),
                                    .whole = version->size <=
                                             (is_hot ? WHOLE_VERSION_MAX : SMALL_VERSION)};
    if (rows.sampled)
        g_array_append_val(queue, rows);
}

static void add_version(struct listing *listing, const struct instruction_rows *rows) {
    const struct code_version *version = rows->version;
    GString *out = listing->out;
    g_string_append_printf(out,
                           "{\"id\":%td,\"name\":%zu,\"tier\":%d,\"osr\":%s,\"pid\":%d,"
                           "\"address\":\"%#" PRIx64 "\",\"size\":%" PRIu64,
                           version - profile_version(listing->profile, 1) + 1,
                           name_index(listing, version->function), version->tier,
                           version->is_osr ? "true" : "false", version->pid,
                           rows->text ? version->address : 0, version->size);
    uint64_t start = listing->profile->info.start_time;
    if (version->since > start)
        append_number(g_string_append(out, ",\"since\":"), version->since - start, ' ');
    if (rows->text)
        g_string_append_c(g_string_append(g_string_append(out, ",\"rows\":\""), rows->text->str),
                          '"');
    g_string_append(out, "},");
}

static void add_versions(struct listing *listing) {
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(struct instruction_rows));
    g_autoptr(GArray) hottest = profile_hottest_versions(listing->profile);
    for (guint i = 0; i < hottest->len; i++)
        queue_version(listing, queue, g_array_index(hottest, struct weighed_version, i).id,
                      i < HOT_VERSIONS);
    for (version_id id = 1; id <= listing->profile->versions->len; id++)
        queue_version(listing, queue, id, false);
    struct instruction_rows *rows = (struct instruction_rows *)queue->data;
    disassemble_versions(rows, queue->len, ROWS_MAX);
    for (guint i = 0; i < queue->len; i++) {
        add_version(listing, &rows[i]);
        g_array_unref(rows[i].sampled);
        if (rows[i].text)
            g_string_free(rows[i].text, TRUE);
    }
}

char *listings_as_json(const struct profile *profile) {
    g_autoptr(SourceFiles) sources = source_files_new(profile);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autofree GArray **offsets = g_new0(GArray *, profile->versions->len + 1);
    GString *out = g_string_new("{\"locations\":[");
    struct listing listing = {profile,      sources, out,   json_array(),
                              json_array(), names,   files, .sampled_offsets = offsets};
    g_autofree struct weighed_location *hottest = hottest_locations(profile);
    const struct weighed_location *next = hottest;
    while (next->total > 0 && listing.frames < FRAMES_MAX)
        add_location(&listing, next++);
    bool is_cut = next->total > 0;
    for (; next < hottest + profile->locations->len && listing.frames < FRAMES_MAX; next++) {
        version_id version = profile_location(profile, next->id)->version;
        if (offsets[version] && profile_version(profile, version)->code)
            add_location(&listing, next);
    }
    end_array(out);
    g_string_append(out, "\"versions\":[");
    add_versions(&listing);
    end_array(out);

    json_t *rest =
        json_pack("{so so sb}", "names", listing.names, "files", listing.files, "cut", is_cut);
    g_autofree char *text = json_dumps(rest, JSON_COMPACT | JSON_EMBED);
    json_decref(rest);
    return g_string_free(g_string_append_c(g_string_append(out, text), '}'), FALSE);
}
