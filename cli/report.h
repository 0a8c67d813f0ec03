/* What `flame` and `record` share: the report's options, writing it, and the closing summary. */
#pragma once

#include "cli/command.h"
#include "profile/view/names.h"
#include "profile/view/select.h"

struct report_options {
    char **outputs;
    char *title;
    char *base;  /* --diff */
    char *event; /* for a command that has an --event of its own to set; picks the base's too */
    struct selection selection;
    gboolean pools;
    gboolean mark_kinds;
    gboolean no_code;
    char **source_path;
    struct naming naming;
    bool irreplaceable; /* a recording: saved elsewhere if the output fails */
};
extern struct report_options report_options;

gboolean store_range_option(const char *option, const char *value, gpointer unused, GError **error);

/* clang-format off */
#define OPTIONS_REPORT                                                                       \
    {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &report_options.outputs,                 \
     "A report: .html, .svg, .txt, .folded or .pb.gz (pprof); - prints folded stacks. "      \
     "May repeat (default: a new profile.html, and the top ten)", "FILE"},                   \
    {"title", 0, 0, G_OPTION_ARG_FILENAME, &report_options.title,                            \
     "The report's heading", "TEXT"},                                                        \
    {"diff", 0, 0, G_OPTION_ARG_FILENAME, &report_options.base,                              \
     "Compare with an earlier profile, or with a folder's range such as 13:05-13:10", "BASE"},                                             \
    {"tiers", 0, 0, G_OPTION_ARG_NONE, &report_options.naming.tiers,                         \
     "Keep a function's tiers and inlined copies apart", NULL},                              \
    {"lines", 0, 0, G_OPTION_ARG_NONE, &report_options.naming.lines,                         \
     "End each frame in :LINE", NULL},                                                       \
    {"from", 0, 0, G_OPTION_ARG_CALLBACK, (gpointer)store_range_option,                      \
     "Leave out what came earlier: seconds from the start, 14:05 or 2027-01-31T14:05", "TIME"},                      \
    {"to", 0, 0, G_OPTION_ARG_CALLBACK, (gpointer)store_range_option,                        \
     "Leave out what came later", "TIME"},                                                \
    {"thread", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &report_options.selection.threads,         \
     "Only these threads: an id, a name with * and ?, or application, compiler, "            \
     "collector or runtime. May repeat", "THREAD"},                                          \
    {"process", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &report_options.selection.processes,      \
     "Only these processes: an id, or a name with * and ?. May repeat", "PROCESS"},          \
    {"pools", 0, 0, G_OPTION_ARG_NONE, &report_options.pools,                                \
     "Merge threads whose names differ in their last number", NULL},                         \
    {"source-path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &report_options.source_path,          \
     "Quote source files from this folder; OLD=FOLDER if they have moved. May repeat",       \
     "FOLDER"},                                                                              \
    {"no-code", 0, 0, G_OPTION_ARG_NONE, &report_options.no_code,                            \
     "Leave out source text and machine code, for a report that is to be shared", NULL},     \
    {"mark-kinds", 0, 0, G_OPTION_ARG_NONE, &report_options.mark_kinds,                      \
     "In folded stacks, mark kernel, generated and inlined frames _[k], _[j] and _[i]", NULL}
/* clang-format on */

/* Call before any long work: checks the options and the outputs' places, and reads the base of
 * --diff. Says what is wrong. `input` is NULL for a recording. */
enum exit_status prepare_report(const char *input);

/* A file, or the windows of a folder from --from to --to. */
struct profile *read_input(const char *path, GError **error);

/* Writes the reports, then on standard error the closing summary (samples taken, lost, unnamed and
 * ambiguous) and the profile's notes, which is where the remedies belong. */
enum exit_status finish_report(struct profile *profile);
