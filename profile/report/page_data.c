/* Small tables are JSON. Large ones are columns of LEB128 numbers, which deflate well. */
#include "profile/report/page_data.h"

#include <jansson.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/formats/pprof/wire.h"
#include "profile/model/noise.h"
#include "profile/model/thread_role.h"
#include "profile/report/listing.h"
#include "profile/report/palette.h"
#include "profile/report/writers.h"
#include "profile/view/period.h"

#define NS_PER_TICK 1000000
/* Clocks change on a quarter of an hour. */
#define QUARTER_NS (900 * NS_PER_SECOND)
#define MAX_CLOCK_NS (QUARTER_NS * 4 * 24 * 3660)

/* A style is what a colour stands for: a kind of frame, with compiled code split by tier. */
#define TIER_STYLES (TIER_OPTIMIZING - TIER_INTERPRETER)

/* The samples that every filter of the page treats alike. No padding, as it is hashed. */
struct track {
    pid_t pid;
    pid_t tid;
    labels_id labels;
    int32_t thread; /* a function, or -1 where stacks begin with none */
    uint16_t role;
    uint16_t is_waiting;
};

static unsigned style_of(enum frame_kind kind, enum tier tier) {
    if (kind == FRAME_COMPILED && tier > TIER_INTERPRETER)
        return (unsigned)kind + tier - TIER_INTERPRETER;
    return kind > FRAME_COMPILED ? kind + TIER_STYLES : kind;
}

/* Ids count up in the order of first use, so a new one is a small step from the newest. */
static void put_id(GString *out, uint32_t id, uint32_t *newest) {
    wire_put_varint(out, id > *newest ? 2 * (uint64_t)(id - *newest) - 1 : 2 * (uint64_t)id);
    *newest = MAX(*newest, id);
}

static void put_text(GString *out, const char *text) {
    wire_put_varint(out, strlen(text));
    g_string_append(out, text);
}

static void put_json(GString *out, json_t *value) {
    g_autofree char *text = json_dumps(value, JSON_COMPACT);
    put_text(out, text);
    json_decref(value);
}

static json_t *text_of(const char *bytes) {
    g_autofree char *text = printable(bytes ? bytes : "");
    return json_string(text);
}

static json_t *describe_style(const char *name, struct colour colour) {
    return json_pack("{ss s[iii]}", "name", name, "hsl", colour.hue, colour.saturation,
                     colour.lightness);
}

static json_t *describe_page(bool has_base) {
    static const char *const tiers[] = {
        [TIER_BASELINE] = "baseline", [TIER_MIDDLE] = "mid-tier", [TIER_OPTIMIZING] = "optimized"};
    json_t *styles = json_array(), *roles = json_array();
    for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++) {
        json_array_append_new(styles, describe_style(frame_kind_name(kind), colour_of_kind(kind)));
        for (enum tier tier = TIER_BASELINE; kind == FRAME_COMPILED && tier <= TIER_OPTIMIZING;
             tier++)
            json_array_append_new(styles, describe_style(tiers[tier], colour_of_tier(tier)));
    }
    for (enum thread_role role = 0; role < THREAD_ROLES; role++)
        json_array_append_new(roles, json_string(thread_role_name(role)));
    return json_pack("{so so sb}", "styles", styles, "roles", roles, "hasBase", has_base);
}

static int64_t tick_of(const struct profile *profile, uint64_t time) {
    uint64_t start = profile->info.start_time;
    return profile->info.has_times && time > start ? (int64_t)((time - start) / NS_PER_TICK) : 0;
}

/* Times of day are those of --from, wherever the page is read. Each row has a tick, and what to add
 * from there on for the local milliseconds since 1970. */
static json_t *describe_clock(const struct profile_info *info) {
    json_t *rows = json_array();
    uint64_t start = info->start_unix_ns, length = MIN(info->duration_ns, MAX_CLOCK_NS);
    int64_t offset = INT64_MAX;
    for (uint64_t time = start; info->is_windowed && time - start < length;
         time += QUARTER_NS - time % QUARTER_NS) {
        if (zone_offset(time) == offset)
            continue;
        offset = zone_offset(time);
        json_array_append_new(rows, json_pack("[II]", (json_int_t)((time - start) / NS_PER_TICK),
                                              (json_int_t)(start / NS_PER_TICK) + offset * 1000));
    }
    return rows;
}

static json_t *describe_gaps(const struct profile *profile) {
    json_t *rows = json_array();
    for (guint i = 0; i < profile->gaps->len; i++) {
        struct interval gap = g_array_index(profile->gaps, struct interval, i);
        json_array_append_new(rows, json_pack("[II]", (json_int_t)tick_of(profile, gap.from),
                                              (json_int_t)tick_of(profile, gap.to)));
    }
    return rows;
}

static json_t *describe_profile(const struct profile *profile) {
    static const char *const units[] = {[WEIGHT_SAMPLES] = "samples",
                                        [WEIGHT_NANOSECONDS] = "nanoseconds",
                                        [WEIGHT_EVENTS] = "events"};
    const struct profile_info *info = &profile->info;
    const struct profile_totals *totals = &profile->totals;
    json_t *notes = json_array();
    for (guint i = 0; i < profile->notes->len; i++)
        json_array_append_new(notes, json_string(profile->notes->pdata[i]));
    g_autofree char *title = report_title(profile);
    return json_pack("{ss so ss sf sf sf sf sf sf sf sf sf sb sb so so so so sb}", "title", title,
                     "event", text_of(info->event), "unit", units[info->unit], "weight",
                     totals->weight, "samples", totals->samples, "unnamed", totals->unnamed_weight,
                     "ambiguous", totals->ambiguous_weight, "incomplete", totals->incomplete_weight,
                     "lost", (double)info->lost_samples, "duration", (double)info->duration_ns,
                     "period", (double)info->sample_ns, "effective", effective_samples(profile),
                     "hasTimes", info->has_times, "wall", info->wall, "notes", notes, "host",
                     text_of(info->host), "clock", describe_clock(info), "gaps",
                     describe_gaps(profile), "isThinned", info->thinning > 1);
}

/* A line each, as none has a control character. */
static void put_names(GString *out, const struct profile *profile) {
    g_autoptr(GString) lines = g_string_new(NULL);
    for (function_id id = 0; id < profile->functions->len; id++)
        g_string_append_c(g_string_append(lines, profile_function(profile, id)->name), '\n');
    put_text(out, lines->str);
}

/* Rows of style, function, pid, is_osr, since and until, up to a style of 0. Each time is 1 more
 * than its tick, or 0 outside the recording. */
static void put_compilations(GString *out, const struct profile *profile) {
    uint32_t newest = 0;
    for (version_id id = 1; id <= profile->versions->len; id++) {
        const struct code_version *version = profile_version(profile, id);
        if (profile_function(profile, version->function)->kind != FRAME_COMPILED)
            continue;
        wire_put_varint(out, style_of(FRAME_COMPILED, version->tier));
        put_id(out, version->function, &newest);
        wire_put_varint(out, (uint32_t)version->pid);
        wire_put_varint(out, version->is_osr);
        wire_put_varint(out, version->since ? tick_of(profile, version->since) + 1 : 0);
        wire_put_varint(out,
                        version->until == TIME_NEVER ? 0 : tick_of(profile, version->until) + 1);
    }
    wire_put_varint(out, 0);
}

static void put_locations(GString *out, const struct profile *profile) {
    uint32_t newest = 0;
    wire_put_varint(out, profile->locations->len);
    for (location_id id = 0; id < profile->locations->len; id++) {
        const struct location *location = profile_location(profile, id);
        wire_put_varint(out, location->frame_count);
        for (size_t i = location->frame_count; i-- > 0;) {
            function_id function = location->frames[i].function;
            put_id(out, function, &newest);
            wire_put_varint(out,
                            style_of(profile_function(profile, function)->kind, location->tier));
        }
    }
}

/* Most stacks follow their caller, and have the location that was last called from the caller's.
 * Two flags for each stack say where that is not so. */
static void put_stacks(GString *out, const struct profile *profile) {
    const struct stack_table *stacks = &profile->stacks;
    g_autoptr(GString) callers = g_string_new(NULL);
    g_autoptr(GString) tops = g_string_new(NULL);
    g_autofree location_id *last_callee = g_new0(location_id, profile->locations->len);
    uint32_t newest = 0;
    wire_put_varint(out, stacks->stacks->len);
    for (stack_id id = 1; id < stacks->stacks->len; id++) {
        const struct stack *stack = stack_table_at(stacks, id);
        location_id *guess =
            &last_callee[stack->caller ? stack_table_at(stacks, stack->caller)->top : 0];
        bool has_caller = stack->caller != id - 1, has_top = stack->top != *guess;
        wire_put_varint(out, has_caller + 2U * has_top);
        if (has_caller)
            wire_put_varint(callers, stack->caller);
        if (has_top)
            put_id(tops, stack->top, &newest);
        *guess = stack->top;
    }
    g_string_append_len(out, callers->str, (gssize)callers->len);
    g_string_append_len(out, tops->str, (gssize)tops->len);
}

static guint hash_track(gconstpointer key) {
    const struct track *track = key;
    return (guint)track->tid * 31 + (guint)track->thread;
}

static gboolean equal_tracks(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(struct track)) == 0;
}

static json_t *describe_track(const struct profile *profile, const struct track *track) {
    const char *thread =
        track->thread < 0 ? "" : profile_function(profile, (function_id)track->thread)->name;
    g_autofree char *pool = thread_pool_name(thread);
    struct process_labels labels = profile_labels(
        profile, &(struct profile_sample){.pid = track->pid, .labels = track->labels});
    return json_pack("{si si ss ss ss ss ss si sb}", "pid", track->pid, "tid", track->tid, "thread",
                     thread, "pool", pool, "process", labels.name ?: "", "unit", labels.unit ?: "",
                     "container", labels.container ?: "", "role", track->role, "waiting",
                     track->is_waiting);
}

/* Each sample's track, and then the tracks. */
static void put_tracks(GString *out, const struct profile *profile) {
    g_autofree int32_t *threads = threads_of_stacks(profile);
    g_autofree enum thread_role *roles = roles_of_stacks(profile);
    g_autoptr(GHashTable) ids = g_hash_table_new_full(hash_track, equal_tracks, g_free, NULL);
    json_t *tracks = json_array();
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        struct track track = {sample->pid,
                              sample->tid,
                              sample->labels,
                              threads[sample->stack],
                              (uint16_t)roles[sample->stack],
                              sample->is_waiting};
        gpointer id;
        if (!g_hash_table_lookup_extended(ids, &track, NULL, &id)) {
            id = GUINT_TO_POINTER(g_hash_table_size(ids));
            g_hash_table_insert(ids, g_memdup2(&track, sizeof track), id);
            json_array_append_new(tracks, describe_track(profile, &track));
        }
        wire_put_varint(out, GPOINTER_TO_UINT(id));
    }
    put_json(out, tracks);
}

static void put_samples(GString *out, const struct profile *profile) {
    guint count = profile->samples->len;
    wire_put_varint(out, count);
    put_tracks(out, profile);
    uint32_t newest = 0;
    for (guint i = 0; i < count; i++)
        put_id(out, profile_sample(profile, i)->stack, &newest);

    /* Samples are nearly in the order of time. An odd number is a step back. */
    int64_t last = 0;
    for (guint i = 0; i < count; i++) {
        int64_t tick = tick_of(profile, profile_sample(profile, i)->time), step = tick - last;
        wire_put_varint(out, (uint64_t)(step < 0 ? -2 * step - 1 : 2 * step));
        last = tick;
    }

    /* 0 repeats the last weight, 1 comes before a double, and the rest are integers plus 2. */
    for (guint i = 0; i < count; i++) {
        double weight = profile_sample(profile, i)->weight;
        bool repeats = i > 0 && weight == profile_sample(profile, i - 1)->weight;
        bool is_integer = weight >= 0 && weight < 0x1p52 && weight == (double)(uint64_t)weight;
        wire_put_varint(out, repeats ? 0 : is_integer ? (uint64_t)weight + 2 : 1);
        if (!repeats && !is_integer)
            g_string_append_len(out, (const char *)&weight, sizeof weight);
    }
}

static void put_profile(GString *out, const struct profile *profile) {
    put_json(out, describe_profile(profile));
    put_names(out, profile);
    put_compilations(out, profile);
    put_locations(out, profile);
    put_stacks(out, profile);
    put_samples(out, profile);
}

GString *page_data(const struct profile *profile, const struct profile *base) {
    GString *out = g_string_new(NULL);
    put_json(out, describe_page(base != NULL));
    put_profile(out, profile);
    if (base)
        put_profile(out, base);
    g_autofree char *listings = listings_as_json(profile);
    put_text(out, listings);
    return out;
}
