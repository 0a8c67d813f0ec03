/* The readers behind text_read. Each fails through `lines`, or through `error` where the fault lies
 * in no one line. `event` may be NULL. */
#pragma once

#include "profile/formats/text/lines.h"

/* How bcc begins the frame that stands for a stack that it could not store. */
#define BCC_MISSED_STACK "[Missed "

typedef bool format_reader(struct lines *lines, const char *event, struct profile *profile,
                           GError **error);

format_reader read_bcc;
format_reader read_bpftrace;
format_reader read_folded;
format_reader read_perf_script;

/* Whether the line is a sign of the format. */
bool is_bcc_line(const char *text);
bool is_bpftrace_line(const char *text);
bool is_folded_line(const char *text);
bool is_perf_script_line(const char *text);
