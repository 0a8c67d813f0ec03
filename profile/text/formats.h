/* The readers behind text_read, one for each format. Each fails through `lines`, or through
 * `error` where the fault lies in no one line. `event` may be NULL. */
#pragma once

#include "profile/text/lines.h"
#include "profile/text/perf_script.h"

typedef bool format_reader(struct lines *lines, const char *event, struct profile *profile,
                           GError **error);

format_reader read_bpftrace;
format_reader read_folded;
format_reader read_perf_script;

bool is_bpftrace_line(const char *text);
bool is_folded_line(const char *text);

struct script_counts {
    uint64_t samples;
    uint64_t lost; /* known only from `perf script --show-lost-events` */
};

/* Hands each sample of every event to the consumer, which the caller embeds in its own state. */
struct script_counts parse_script_lines(struct lines *lines, struct script_consumer *consumer);

/* A frame of which only the name is known, and perhaps that it is of the kind `otherwise`. */
frame_id intern_by_name(struct profile *profile, const char *name, enum frame_kind otherwise);

enum code_origin {
    ORIGIN_UNKNOWN,
    ORIGIN_FILE,
    ORIGIN_KERNEL,
    ORIGIN_PERF_MAP,
    ORIGIN_GENERATED, /* an image, an injected jitdump, or memory without a perf map */
};
#define CODE_ORIGINS (ORIGIN_GENERATED + 1)

enum code_origin script_frame_origin(const struct script_frame *frame);
