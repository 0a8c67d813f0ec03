/* Fills a profile from `perf script` text, trusting perf's names. The next header ends a sample, so
 * that blank lines matter only where -F leaves the headers empty. */
#include "profile/formats/text/event_choice.h"
#include "profile/formats/text/formats.h"
#include "profile/formats/text/frames.h"
#include "profile/formats/text/script_line.h"
#include "profile/report/numbers.h"

#define ENOUGH_VOTES 10000

struct sample_state {
    uint64_t line; /* 0 between samples */
    uint64_t last_frame_line;
    bool has_header;
    bool has_time;
    bool has_chain;
    bool has_unread_line;
    bool is_damaged; /* an unread line stands among its frames */
    uint64_t time_ns;
    uint64_t period;
    pid_t pid;
    pid_t tid;
    char *thread;
    char *event;
};

/* The fields that earlier samples had. */
struct layout {
    bool has_headers;
    bool has_times;
    bool has_events;
    int64_t module_votes; /* frames that end in "(...)", less those that do not */
};

/* What the closing notes and the duration are made from. */
struct tally {
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t unnamed_leaves[CODE_ORIGINS];
    uint64_t with_unnamed_callers;
    uint64_t without_frames;
    bool has_perf_map_names;
    bool has_callers;
};

struct reader {
    struct lines *lines;
    struct profile *profile;
    struct frame_cache *cache;
    struct event_choice events;
    struct layout layout;
    struct tally tally;
    struct sample_state sample;
    struct text_stack *stack;
};

bool is_perf_script_line(const char *text) {
    g_autofree char *copy = g_strdup(text);
    struct script_line line = script_line_parse(copy, false);
    if (line.has_time || (line.frame && g_ascii_isspace(*text)))
        return true;
    return (line.frame || line.event.start || line.record) && !is_folded_line(text);
}

static struct text_frame *last_frame(const struct reader *reader) {
    guint depth = reader->stack->frames->len;
    return depth ? text_stack_at(reader->stack, depth - 1) : NULL;
}

static bool lacks_module(const struct text_frame *frame) {
    return frame && !frame->inlined && !find_module(frame->symbol);
}

static void split_frames(struct reader *reader) {
    const struct text_stack *stack = reader->stack;
    /* Stop counting once it is certain that modules are printed. */
    for (guint i = 0; i < stack->frames->len && reader->layout.module_votes < ENOUGH_VOTES; i++) {
        const struct text_frame *frame = text_stack_at(stack, i);
        if (!frame->inlined && !g_str_has_suffix(frame->symbol, "(inlined)"))
            reader->layout.module_votes += lacks_module(frame) ? -1 : 1;
    }
    for (guint i = 0; i < stack->frames->len; i++)
        text_frame_split(text_stack_at(stack, i), reader->layout.module_votes > 0);
}

static void tally_sample(struct reader *reader) {
    struct tally *tally = &reader->tally;
    guint depth = reader->stack->frames->len;
    bool has_unnamed_caller = false;
    for (guint i = 0; i < depth; i++) {
        const struct text_frame *frame = text_stack_at(reader->stack, i);
        if (!frame->symbol && i == 0)
            tally->unnamed_leaves[frame->origin]++;
        else if (!frame->symbol)
            has_unnamed_caller = true;
        else
            tally->has_perf_map_names |= frame->origin == ORIGIN_PERF_MAP;
    }
    tally->with_unnamed_callers += has_unnamed_caller;
    tally->without_frames += depth == 0;
    tally->has_callers |= depth > 1;
    tally->first_ns = MIN(tally->first_ns, reader->sample.time_ns);
    tally->last_ns = MAX(tally->last_ns, reader->sample.time_ns);
}

/* Where code has no frame pointers, the walk ends in numbers that are not addresses. */
static void drop_unmapped_callers(struct text_stack *stack) {
    for (guint depth; (depth = stack->frames->len) > 1;
         g_array_set_size(stack->frames, depth - 1)) {
        const struct text_frame *caller = text_stack_at(stack, depth - 1), *callee = caller - 1;
        if (caller->symbol || g_strcmp0(caller->module, UNKNOWN_FRAME_NAME) != 0 ||
            callee->origin == ORIGIN_KERNEL)
            return;
    }
}

static void describe_event(struct reader *reader) {
    struct profile_info *info = &reader->profile->info;
    const char *event = reader->events.chosen;
    info->event = *event ? g_strdup(event) : NULL;
    bool is_clock = g_str_has_prefix(event, "cpu-clock") || g_str_has_prefix(event, "task-clock");
    if (reader->sample.period)
        info->unit = is_clock ? WEIGHT_NANOSECONDS : WEIGHT_EVENTS;
}

static void add_sample(struct reader *reader) {
    const struct sample_state *sample = &reader->sample;
    struct profile *profile = reader->profile;
    reader->layout.has_headers |= sample->has_header;
    reader->layout.has_events = *sample->event;
    if (!event_choice_accepts(&reader->events, sample->event))
        return;
    if (profile->totals.samples == 0)
        describe_event(reader);
    split_frames(reader);
    tally_sample(reader);
    drop_unmapped_callers(reader->stack);
    if (!last_frame(reader))
        text_frame_split(text_stack_add(reader->stack, ""), false);
    if (sample->pid && sample->pid == sample->tid)
        profile_name_process(profile, sample->pid, sample->thread);
    stack_id stack = text_stack_push(reader->stack, profile, reader->cache,
                                     push_thread(profile, sample->thread));
    lines_add_sample(reader->lines, profile,
                     (struct profile_sample){sample->time_ns, (double)MAX(sample->period, 1), stack,
                                             .pid = sample->pid, .tid = sample->tid});
}

static void end_sample(struct reader *reader) {
    struct sample_state *sample = &reader->sample;
    if (!sample->line)
        return;
    bool is_whole = !sample->is_damaged && (*sample->event || !reader->layout.has_events);
    if (is_whole && (sample->has_time || last_frame(reader)))
        add_sample(reader);
    else if (last_frame(reader) || (sample->has_header && *sample->thread != '#'))
        lines_skip(reader->lines, sample->line);
    g_free(sample->thread);
    g_free(sample->event);
    *sample = (struct sample_state){0};
    text_stack_clear(reader->stack);
}

static void add_frame(struct reader *reader, const char *text, uint64_t number) {
    char *rest;
    uint64_t address = g_ascii_strtoull(text, &rest, 16);
    text_stack_add(reader->stack, skip_blanks(rest))->address = address;
    reader->sample.last_frame_line = number;
    lines_check_depth(reader->lines, reader->stack->frames->len);
}

static void begin_sample(struct reader *reader, const struct script_line *header, uint64_t number) {
    end_sample(reader);
    reader->layout.has_times |= header->has_time;
    bool has_only_tid = header->has_tid && !header->thread.start;
    reader->sample = (struct sample_state){
        .line = number,
        .has_header = header->kind == SCRIPT_HEADER,
        .has_time = header->has_time,
        .time_ns = header->time_ns,
        .period = header->period,
        .pid = header->pid,
        .tid = header->tid,
        .thread = has_only_tid ? g_strdup_printf(":%d", header->tid) : field_copy(header->thread),
        .event = field_copy(header->event),
    };
    if (header->frame)
        add_frame(reader, header->frame, number);
}

static void add_chain_frame(struct reader *reader, const char *text, uint64_t number) {
    struct sample_state *sample = &reader->sample;
    if (!sample->line) {
        lines_skip(reader->lines, number);
        return;
    }
    /* With a call chain below it, what stood on the header's line was a data address. */
    if (!sample->has_chain)
        text_stack_clear(reader->stack);
    sample->has_chain = true;
    sample->is_damaged |= sample->has_unread_line;
    add_frame(reader, text, number);
}

static void take_unknown_line(struct reader *reader, const struct line *line) {
    struct text_frame *frame = last_frame(reader);
    /* perf prints a newline in a name as it is, so the rest of the frame is on the next line. */
    if (line->number == reader->sample.last_frame_line + 1 && lacks_module(frame) &&
        find_module(line->text)) {
        g_autofree char *whole = g_strconcat(frame->symbol, "\n", line->text, NULL);
        frame->symbol = g_string_chunk_insert(reader->stack->strings, whole);
        return;
    }
    /* If this was a header, its frames must not lengthen the sample before. */
    if (line->after_blank)
        end_sample(reader);
    reader->sample.has_unread_line = true;
    lines_skip(reader->lines, line->number);
}

static void take_line(struct reader *reader, const struct line *line) {
    struct layout *layout = &reader->layout;
    struct script_line parsed = script_line_parse(line->text, layout->has_times);
    /* A thread's name may begin with # too. */
    bool is_sample = parsed.has_time || parsed.frame;
    if (!is_sample && (line->is_comment || (*line->text == '#' && parsed.kind == SCRIPT_UNKNOWN)))
        return;
    if (line->after_blank && !layout->has_headers && !reader->sample.has_header)
        begin_sample(reader, &(struct script_line){.kind = SCRIPT_UNKNOWN}, line->number);

    switch (line->is_damaged ? SCRIPT_UNKNOWN : parsed.kind) {
    case SCRIPT_HEADER:
        begin_sample(reader, &parsed, line->number);
        break;
    case SCRIPT_FRAME:
        add_chain_frame(reader, parsed.frame, line->number);
        break;
    case SCRIPT_DETAIL:
        /* With source lines, an inlined frame has its mark on the line below. */
        if (last_frame(reader) && g_str_has_suffix(line->text, " (inlined)"))
            last_frame(reader)->inlined = true;
        break;
    case SCRIPT_RECORD:
        end_sample(reader);
        if (g_str_has_prefix(parsed.record, LOST_RECORD))
            reader->profile->info.lost_samples +=
                g_ascii_strtoull(parsed.record + strlen(LOST_RECORD), NULL, 10);
        break;
    case SCRIPT_UNKNOWN:
        take_unknown_line(reader, line);
        break;
    }
}

static void note_count(struct profile *profile, uint64_t samples, const char *remedy) {
    if (samples > 0)
        profile_note(profile, "%s %s", weight_with_unit((double)samples, WEIGHT_SAMPLES).text,
                     remedy);
}

static void note_remedies(struct profile *profile, const struct tally *tally) {
    const uint64_t *unnamed = tally->unnamed_leaves;
    note_count(profile,
               unnamed[ORIGIN_UNKNOWN] + unnamed[ORIGIN_PERF_MAP] + unnamed[ORIGIN_GENERATED],
               "unnamed in generated or unknown code: 'stubscope record' makes the runtime publish "
               "its names; if it did, give 'stubscope flame' the perf.data instead of this text");
    note_count(profile, unnamed[ORIGIN_FILE],
               "unnamed in files without symbols, shown as [FILE]: install their debug symbols "
               "and run 'perf script' again");
    note_count(profile, unnamed[ORIGIN_KERNEL],
               "unnamed in the kernel: run perf as root, or with kernel.kptr_restrict at 0");
    note_count(profile, tally->without_frames,
               "without any frame: 'perf script -F' must list ip and sym; if it did, give "
               "'stubscope flame' the perf.data instead of this text");
    note_count(profile, tally->with_unnamed_callers,
               "with an unnamed caller: besides symbols, whole stacks need frame pointers "
               "(-fno-omit-frame-pointer) or 'perf record --call-graph dwarf'");
    if (tally->has_perf_map_names)
        profile_note(profile,
                     "perf took names from a perf map, and picks wrong ones where addresses were "
                     "reused: give 'stubscope flame' the perf.data to have them checked");
    if (!tally->has_callers)
        profile_note(profile, "the samples have no call chains: record with 'perf record -g'");
}

bool read_perf_script(struct lines *lines, const char *event, struct profile *profile,
                      GError **error) {
    g_autoptr(TextStack) stack = text_stack_new();
    g_autoptr(FrameCache) cache = frame_cache_new();
    struct reader reader = {.lines = lines,
                            .profile = profile,
                            .cache = cache,
                            .events.wanted = event,
                            .tally.first_ns = UINT64_MAX,
                            .stack = stack};
    for (const struct line *line; (line = lines_next(lines));)
        take_line(&reader, line);
    /* The input may have been cut in the middle of a frame. */
    reader.sample.is_damaged |= reader.layout.module_votes > 0 && lacks_module(last_frame(&reader));
    end_sample(&reader);

    bool found = event_choice_finish(&reader.events, lines_name(lines), profile, error);
    event_choice_clear(&reader.events);
    if (reader.tally.last_ns > reader.tally.first_ns) {
        profile->info.has_times = true;
        profile->info.start_time = reader.tally.first_ns;
        profile->info.duration_ns = reader.tally.last_ns - reader.tally.first_ns;
    }
    note_remedies(profile, &reader.tally);
    return found;
}
