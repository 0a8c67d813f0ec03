/* Fills a profile from `perf script` text, trusting perf's names. */
#include <inttypes.h>
#include <string.h>

#include "profile/report/numbers.h"
#include "profile/text/event_choice.h"
#include "profile/text/formats.h"

struct filler {
    struct script_consumer consumer;
    struct lines *lines;
    struct profile *profile;
    struct event_choice events;
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t unnamed_leaves[CODE_ORIGINS];
    uint64_t with_unnamed_callers;
    bool has_map_names;
    bool has_callers;
};

static void describe_event(struct profile *profile, const struct script_sample *first) {
    struct profile_info *info = profile_info(profile);
    info->event = *first->event ? event_joint_name(first->event) : NULL;
    bool is_clock =
        g_str_has_prefix(first->event, "cpu-clock") || g_str_has_prefix(first->event, "task-clock");
    info->unit = !first->period ? WEIGHT_SAMPLES : is_clock ? WEIGHT_NANOSECONDS : WEIGHT_EVENTS;
}

static void tally_names(struct filler *filler, const struct script_sample *sample) {
    bool has_unnamed_caller = false;
    for (size_t i = 0; i < sample->depth; i++) {
        const struct script_frame *frame = &sample->frames[i];
        if (frame->symbol)
            filler->has_map_names =
                filler->has_map_names || script_frame_origin(frame) == ORIGIN_PERF_MAP;
        else if (i == 0)
            filler->unnamed_leaves[script_frame_origin(frame)]++;
        else
            has_unnamed_caller = true;
    }
    filler->with_unnamed_callers += has_unnamed_caller;
    filler->has_callers |= sample->depth > 1;
}

static frame_id thread_of(struct profile *profile, const struct script_sample *sample) {
    if (*sample->thread)
        return profile_frame(profile, sample->thread, FRAME_THREAD);
    g_autofree char *number = g_strdup_printf(":%d", sample->tid);
    return profile_frame(profile, number, FRAME_THREAD);
}

static void take_sample(struct script_consumer *consumer, const struct script_sample *sample) {
    struct filler *filler = (struct filler *)consumer;
    struct profile *profile = filler->profile;
    if (!event_choice_accepts(&filler->events, sample->event))
        return;
    if (profile_totals(profile)->samples == 0)
        describe_event(profile, sample);
    filler->first_ns = MIN(filler->first_ns, sample->time_ns);
    filler->last_ns = MAX(filler->last_ns, sample->time_ns);
    tally_names(filler, sample);

    stack_id stack = profile_push(profile, EMPTY_STACK, thread_of(profile, sample));
    for (size_t i = sample->depth; i-- > 0;)
        stack = profile_push(profile, stack, script_frame_intern(profile, &sample->frames[i]));
    profile_add_weight(profile, stack, sample->period ? (double)sample->period : 1, 1);
    lines_check_size(filler->lines, profile);
}

static void note_count(struct profile *profile, uint64_t samples, const char *remedy) {
    if (samples > 0)
        profile_note(profile, "%s %s", weight_with_unit((double)samples, WEIGHT_SAMPLES).text,
                     remedy);
}

static void note_remedies(const struct filler *filler) {
    struct profile *profile = filler->profile;
    const uint64_t *unnamed = filler->unnamed_leaves;
    note_count(profile,
               unnamed[ORIGIN_UNKNOWN] + unnamed[ORIGIN_PERF_MAP] + unnamed[ORIGIN_GENERATED],
               "unnamed in generated or unknown code: 'stubscope record' makes the runtime publish "
               "its names; if it did, give 'stubscope flame' the perf.data instead of this text");
    note_count(profile, unnamed[ORIGIN_FILE],
               "unnamed in files without symbols, shown as [FILE]: install their debug symbols "
               "and run 'perf script' again");
    note_count(profile, unnamed[ORIGIN_KERNEL],
               "unnamed in the kernel: run perf as root, or with kernel.kptr_restrict at 0");
    note_count(profile, filler->with_unnamed_callers,
               "with an unnamed caller: besides symbols, whole stacks need frame pointers "
               "(-fno-omit-frame-pointer) or 'perf record --call-graph dwarf'");
    if (filler->has_map_names)
        profile_note(profile,
                     "perf took names from a perf map, and picks wrong ones where addresses were "
                     "reused: give 'stubscope flame' the perf.data to have them checked");
    if (!filler->has_callers)
        profile_note(profile, "the samples have no call chains: record with 'perf record -g'");
}

bool read_perf_script(struct lines *lines, const char *event, struct profile *profile,
                      GError **error) {
    struct filler filler = {
        .consumer.take = take_sample,
        .lines = lines,
        .profile = profile,
        .events.wanted = event,
        .first_ns = UINT64_MAX,
    };
    profile_info(profile)->lost_samples = parse_script_lines(lines, &filler.consumer).lost;
    bool found = event_choice_finish(&filler.events, lines_name(lines), profile, error);
    event_choice_clear(&filler.events);
    if (filler.last_ns > filler.first_ns)
        profile_info(profile)->duration_ns = filler.last_ns - filler.first_ns;
    note_remedies(&filler);
    return found;
}
