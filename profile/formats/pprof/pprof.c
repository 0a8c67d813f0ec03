#include "profile/formats/pprof/pprof.h"

#include <string.h>

#include "base/error.h"
#include "profile/formats/pprof/samples.h"
#include "profile/formats/pprof/thinning.h"
#include "profile/formats/text/event_choice.h"

enum {
    MAX_FILE_BYTES = INT32_MAX, /* Protocol Buffers' own limit */
    MAX_SAMPLE_TYPES = 256,
    MAX_NOTES = 100,
    READ_BYTES = 1 << 16,
};

static bool is_profile_field(const struct wire_field *field) {
    switch (field->id) {
    case PROFILE_SAMPLE_TYPE ... PROFILE_STRING_TABLE:
    case PROFILE_PERIOD_TYPE:
    case PROFILE_RECORDING ... PROFILE_GAP:
        return field->type == WIRE_BYTES;
    case PROFILE_COMMENT:
        return true;
    default:
        return field->id <= PROFILE_DOC_URL && field->type == WIRE_VARINT;
    }
}

/* Text can pass for a field or two, but has none that are empty or begin with an id or a type. */
bool is_pprof(const void *head, size_t size) {
    struct wire rest = {head, (const uint8_t *)head + size};
    bool is_binary = false;
    for (struct wire_field field; wire_next_field(&rest, &field);) {
        if (!is_profile_field(&field))
            return false;
        is_binary |= field.type == WIRE_BYTES &&
                     (wire_size(field.bytes) == 0 || *field.bytes.at == ENTRY_ID << 3);
    }
    return is_binary;
}

struct sample_type {
    const char *name;
    const char *unit;
};

static bool is_count(struct sample_type type) {
    return strcmp(type.name, "samples") == 0 && strcmp(type.unit, "count") == 0;
}

static struct sample_type read_type(struct pprof_tables *tables, struct wire message) {
    return (struct sample_type){pprof_text(tables, message, VALUE_TYPE_TYPE) ?: "events",
                                pprof_text(tables, message, VALUE_TYPE_UNIT) ?: "count"};
}

/* 0 for a unit that is no time. */
static uint64_t nanoseconds_in(const char *unit) {
    static const char *const units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    uint64_t nanoseconds = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++, nanoseconds *= 1000)
        if (strcmp(unit, units[i]) == 0)
            return nanoseconds;
    return 0;
}

/* What the file is, before it joins the profile. Its strings are the profile's. */
struct description {
    struct profile_info info;
    struct pprof_columns columns;
};

static void describe_own(struct pprof_tables *tables, struct wire own, struct profile_info *info) {
    info->title = (char *)pprof_text(tables, own, RECORDING_TITLE);
    info->event = (char *)pprof_text(tables, own, RECORDING_EVENT);
    info->host = (char *)pprof_text(tables, own, RECORDING_HOST);
    info->is_windowed = wire_number(own, RECORDING_IS_WINDOWED);
    info->unit = pprof_choice(tables, own, RECORDING_UNIT, WEIGHT_EVENTS + 1);
    info->sample_ns = wire_number(own, RECORDING_SAMPLE_NS);
    info->lost_samples = wire_number(own, RECORDING_LOST_SAMPLES);
    info->start_time = wire_number(own, RECORDING_START);
    info->duration_ns = wire_number(own, RECORDING_DURATION);
    info->has_times = wire_number(own, RECORDING_HAS_TIMES);
    info->wall = wire_number(own, RECORDING_WALL);
    info->stacks_unwound = wire_number(own, RECORDING_STACKS_UNWOUND);
    info->sampled_live = wire_number(own, RECORDING_SAMPLED_LIVE);
}

static void describe_type(struct sample_type type, struct description *file) {
    uint64_t nanoseconds = nanoseconds_in(type.unit);
    /* async-profiler counts its samples as "cpu" or "wall". */
    bool counts_samples =
        !nanoseconds &&
        g_strv_contains((const char *[]){"samples", "cpu", "wall", NULL}, type.name);
    file->columns.factor = (double)MAX(nanoseconds, 1);
    file->columns.divisor = strcmp(type.unit, UNIT_MILLIONTHS) == 0 ? 1e6 : 1;
    file->info.unit = nanoseconds      ? WEIGHT_NANOSECONDS
                      : counts_samples ? WEIGHT_SAMPLES
                                       : WEIGHT_EVENTS;
    file->info.event = strcmp(type.name, "samples") == 0 ? NULL : (char *)type.name;
    file->info.wall = strcmp(type.name, "wall") == 0;
    if (counts_samples)
        file->columns.count = NO_COLUMN;
}

/* As for pprof, the default type is the one that the file names, or else the last. */
static bool describe(struct pprof_tables *tables, const char *name, const char *event,
                     struct description *file, GError **error) {
    struct sample_type types[MAX_SAMPLE_TYPES];
    struct pprof_columns *columns = &file->columns;
    const char *preferred = NULL;
    columns->total = 0;
    struct wire rest = pprof_other_fields(tables);
    for (struct wire_field field; wire_next_field(&rest, &field);) {
        if (field.id == PROFILE_SAMPLE_TYPE && columns->total < MAX_SAMPLE_TYPES)
            types[columns->total++] = read_type(tables, field.bytes);
        else if (field.id == PROFILE_DEFAULT_SAMPLE_TYPE)
            preferred = pprof_string(tables, field.number);
        else if (field.id == PROFILE_TIME_NANOS)
            file->info.start_unix_ns = field.number;
        else if (field.id == PROFILE_DURATION_NANOS)
            file->info.duration_ns = field.number;
    }
    if (columns->total == 0 || tables->is_damaged) {
        tables->is_damaged = true;
        return true;
    }

    __attribute__((cleanup(event_choice_clear))) struct event_choice choice = {.wanted = event};
    if (tables->own.at) {
        columns->weight = columns->total - 1;
        describe_type(types[columns->weight], file);
        describe_own(tables, tables->own, &file->info);
        event_choice_accepts(&choice, file->info.event ?: "");
        return event_choice_finish(&choice, name, tables->profile, error);
    }
    guint first = columns->total - 1;
    for (guint i = 0; i < columns->total; i++) {
        first = g_strcmp0(types[i].name, preferred) == 0 ? i : first;
        columns->count = is_count(types[i]) ? i : columns->count;
    }
    for (guint step = 0; step < columns->total; step++) {
        guint i = (first + step) % columns->total;
        bool is_offered = i != columns->count || step == 0 || g_strcmp0(event, "samples") == 0;
        if (is_offered && event_choice_accepts(&choice, types[i].name))
            columns->weight = i;
    }
    describe_type(types[columns->weight], file);
    return event_choice_finish(&choice, name, tables->profile, error);
}

static bool join_info(struct profile_info *all, const struct profile_info *file, bool is_first) {
    if (is_first) {
        g_free(all->title);
        g_free(all->event);
        g_free(all->host);
        *all = *file;
        all->host = g_strdup(file->host);
        all->title = g_strdup(file->title);
        all->event = g_strdup(file->event);
        return true;
    }
    if (all->unit != file->unit || !all->sample_ns != !file->sample_ns || all->wall != file->wall ||
        g_strcmp0(all->event, file->event) != 0)
        return false;
    if (g_strcmp0(all->title, file->title) != 0)
        g_clear_pointer(&all->title, g_free);
    if (g_strcmp0(all->host, file->host) != 0)
        g_clear_pointer(&all->host, g_free);
    uint64_t end = MAX(all->start_time + all->duration_ns, file->start_time + file->duration_ns);
    all->start_time = MIN(all->start_time, file->start_time);
    all->start_unix_ns = MIN(all->start_unix_ns, file->start_unix_ns);
    all->duration_ns = end - all->start_time;
    all->lost_samples += file->lost_samples;
    all->has_times &= file->has_times && all->start_unix_ns;
    all->stacks_unwound &= file->stacks_unwound;
    return true;
}

static void add_processes(struct pprof_tables *tables, enum pprof_field id) {
    struct wire rest = pprof_other_fields(tables);
    for (struct wire_field field; wire_find_field(&rest, id, &field);)
        profile_name_process(tables->profile, (pid_t)wire_number(field.bytes, PROCESS_PID),
                             pprof_text(tables, field.bytes, PROCESS_NAME));
}

static void add_gaps(struct pprof_tables *tables) {
    struct wire rest = pprof_other_fields(tables);
    for (struct wire_field field; wire_find_field(&rest, PROFILE_GAP, &field);) {
        struct interval gap = {wire_number(field.bytes, GAP_FROM) + tables->time_shift,
                               wire_number(field.bytes, GAP_TO) + tables->time_shift};
        g_array_append_val(tables->profile->gaps, gap);
    }
}

static void add_notes(struct pprof_tables *tables) {
    struct wire rest = pprof_other_fields(tables);
    for (struct wire_field field; wire_find_field(&rest, PROFILE_COMMENT, &field);) {
        const char *text;
        for (uint64_t index; wire_next_varint(&field.bytes, &index);)
            if (tables->profile->notes->len < MAX_NOTES && (text = pprof_string(tables, index)))
                profile_note(tables->profile, "%s", text);
    }
}

/* Another tool's comparison has no more of its base than stacks and sums, in the profile's unit. */
static bool add_base(struct wire bytes, struct description file, const char *name,
                     struct profile *profile, GError **error) {
    struct profile *base = profile->base = profile->base ?: profile_new();
    __attribute__((cleanup(pprof_tables_clear))) struct pprof_tables tables =
        pprof_tables_new(bytes, base);
    struct profile_info info = {
        .event = file.info.event, .unit = file.info.unit, .wall = file.info.wall};
    struct wire_field own;
    if (wire_find_field(&bytes, PROFILE_BASE_RECORDING, &own))
        describe_own(&tables, own.bytes, &info);
    join_info(&base->info, &info, true);
    add_processes(&tables, PROFILE_BASE_PROCESS);
    file.columns.of_base = true;
    return pprof_add_samples(&tables, &file.columns, info.start_time, name, error) &&
           (!tables.is_damaged ||
            fail_with(error, ERROR_MALFORMED, "the base in %s is damaged", name));
}

static bool add_file(struct pprof_tables *tables, const char *name, const char *event,
                     const struct thinning *thinning, GError **error) {
    struct profile *profile = tables->profile;
    struct description file = {.columns = {.count = NO_COLUMN, .part_factor = 1}};
    if (!describe(tables, name, event, &file, error))
        return false;
    if (tables->is_damaged)
        return true;
    struct profile_info *info = &file.info;
    tables->time_shift = info->start_unix_ns ? info->start_unix_ns - info->start_time : 0;
    info->start_time += tables->time_shift;
    if (!join_info(&profile->info, info, profile->samples->len == 0 && !profile->info.duration_ns))
        return fail_with(error, ERROR_UNSUPPORTED,
                         "%s has another event than the profiles before it; choose a range that "
                         "ends or begins there",
                         name);
    bool has_frequency = info->unit == WEIGHT_SAMPLES && info->sample_ns;
    if (has_frequency)
        file.columns.part_factor = (double)info->sample_ns / (double)profile->info.sample_ns;
    if (file.columns.part_factor != 1)
        profile_note(profile,
                     "the frequency changes, so samples are weighed to count as at %.0f Hz",
                     1e9 / (double)profile->info.sample_ns);
    add_gaps(tables);
    add_notes(tables);
    add_processes(tables, PROFILE_PROCESS);
    pprof_add_versions(tables);
    if (thinning && has_frequency) {
        pprof_add_thinned(tables, thinning, info->start_time, file.columns.part_factor);
        return true;
    }
    return pprof_add_samples(tables, &file.columns, info->start_time, name, error) &&
           (!tables->has_base || add_base(tables->fields, file, name, profile, error));
}

bool pprof_add_tables(struct pprof_tables *tables, const char *name, const char *event,
                      const struct thinning *thinning, GError **error) {
    struct profile *profile = tables->profile;
    guint samples_before = profile->samples->len;
    if (!add_file(tables, name, event, thinning, error))
        return false;
    if (tables->is_damaged || (tables->is_cut && profile->samples->len == samples_before))
        return fail_with(error, ERROR_MALFORMED, "%s is a pprof file that is %s", name,
                         tables->is_cut ? "cut short" : "damaged");
    if (tables->is_cut)
        profile_note(profile,
                     "%s breaks off after %zu bytes of pprof; the report has the stacks "
                     "before that",
                     name, wire_size(tables->fields));
    return true;
}

bool pprof_add(GBytes *bytes, const char *name, const char *event, const struct thinning *thinning,
               struct profile *profile, GError **error) {
    __attribute__((cleanup(pprof_tables_clear))) struct pprof_tables tables =
        pprof_tables_new(wire_of(bytes), profile);
    return pprof_add_tables(&tables, name, event, thinning, error);
}

bool pprof_read(FILE *stream, const char *name, const char *event, struct profile *profile,
                GError **error) {
    /* Its tables may come last, so all of it must be at hand. */
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (size_t size = READ_BYTES; size == READ_BYTES;) {
        guint before = bytes->len;
        if (before > MAX_FILE_BYTES - READ_BYTES)
            return fail_with(error, ERROR_LIMIT, "%s unpacks to 2 GiB, more than pprof can", name);
        g_byte_array_set_size(bytes, before + READ_BYTES);
        size = fread(bytes->data + before, 1, READ_BYTES, stream);
        g_byte_array_set_size(bytes, before + (guint)size);
    }
    g_autoptr(GBytes) whole = g_bytes_new_static(bytes->data, bytes->len);
    return pprof_add(whole, name, event, NULL, profile, error);
}
