/* Validates any producer's perf map or jitdump against what its consumers assume. */
#pragma once

#include "profile/check/rules.h"
#include "profile/formats/code_reader.h"

#define CHECK_ENTRIES_MAX 10000000
#define FINDINGS_PER_RULE_MAX 100000

#define WHOLE_FILE UINT64_MAX

struct finding {
    enum rule_id rule;
    uint64_t position; /* a map's line, a dump's offset, or WHOLE_FILE */
    char *message;     /* ASCII, except for any path in it */
};

typedef struct check_report {
    enum code_format format;
    uint64_t entries;
    /* Entries that share an address with another. In a jitdump that is normal address reuse. */
    uint64_t overlaps;
    GArray *findings;            /* of struct finding, sorted by position */
    uint64_t counts[RULE_COUNT]; /* including findings past FINDINGS_PER_RULE_MAX */
} CheckReport;

/* Fails only if the file cannot be read, is of neither format or is past the limit. */
struct check_report *check_file(const char *path, GError **error);
/* Skips the rules about the file's name, its owner and the process that writes it. */
struct check_report *check_contents(int fd, enum code_format format, GError **error);

void check_report_free(struct check_report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CheckReport, check_report_free)

uint64_t check_report_total(const struct check_report *report, enum severity severity);
