/* Validates any producer's perf map or jitdump against what its consumers assume. */
#pragma once

#include "profile/check/rules.h"
#include "profile/published/code_reader.h"

#define CHECK_ENTRIES_MAX 10000000
#define FINDINGS_PER_RULE_MAX 100000

#define WHOLE_FILE UINT64_MAX

struct finding {
    enum rule_id rule;
    uint64_t place; /* a map's line, a dump's offset, or WHOLE_FILE */
    char *message;  /* ASCII, but for the paths in it */
};

typedef struct check_report {
    enum code_format format;
    uint64_t entries;
    /* Entries that share an address with another. In a jitdump that is reuse, and no fault. */
    uint64_t overlaps;
    GArray *findings;            /* of struct finding, by place */
    uint64_t counts[RULE_COUNT]; /* also of those past the limit */
} CheckReport;

/* Fails only if the file cannot be read, is of neither format or is past the limit. */
struct check_report *check_file(const char *path, GError **error);
/* The same for the contents alone: not the file's name and owner, nor its running process. */
struct check_report *check_contents(int fd, enum code_format format, GError **error);

void check_report_free(struct check_report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CheckReport, check_report_free)

uint64_t check_report_total(const struct check_report *report, enum severity severity);
