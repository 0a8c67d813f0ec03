#include <inttypes.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/output.h"
#include "daemon/items.h"
#include "profile/check/check.h"

#define SHOWN_PER_RULE 10

static gboolean show_all;

static const char *position_unit(const struct check_report *report) {
    return report->format == CODE_FORMAT_JITDUMP ? "offset" : "line";
}

static json_t *json_finding(const struct check_report *report, const struct finding *finding) {
    const struct rule *rule = rule_of(finding->rule);
    json_t *consumers = json_array();
    for (unsigned bit = 0; bit < CONSUMERS; bit++)
        if (rule->consumers >> bit & 1)
            json_array_append_new(consumers, json_string(consumer_name(bit)));
    json_t *position =
        finding->position == WHOLE_FILE ? json_null() : json_integer(finding->position);
    return json_pack("{so ss so so ss}", position_unit(report), position, "rule", rule->name,
                     "message", json_text(finding->message), "consumers", consumers, "effect",
                     rule->effect);
}

static void print_json(const char *path, const struct check_report *report) {
    json_t *lists[] = {[SEVERITY_PROBLEM] = json_array(), [SEVERITY_NOTE] = json_array()};
    for (unsigned i = 0; i < report->findings->len; i++) {
        const struct finding *finding = &g_array_index(report->findings, struct finding, i);
        json_array_append_new(lists[rule_of(finding->rule)->severity],
                              json_finding(report, finding));
    }
    uint64_t omitted = check_report_total(report, SEVERITY_PROBLEM) +
                       check_report_total(report, SEVERITY_NOTE) - report->findings->len;
    print_json_line(json_pack("{so ss sI sI so so sI}", "file", json_text(path), "format",
                              code_format_name(report->format), "entries",
                              (json_int_t)report->entries, "overlaps", (json_int_t)report->overlaps,
                              "problems", lists[SEVERITY_PROBLEM], "notes", lists[SEVERITY_NOTE],
                              "omitted", (json_int_t)omitted));
}

static void print_heading(const struct rule *rule) {
    printf("%s: %s, for", rule->severity == SEVERITY_PROBLEM ? "problem" : "note", rule->name);
    for (unsigned bit = 0; bit < CONSUMERS; bit++)
        if (rule->consumers >> bit & 1)
            printf(" %s%s", consumer_name(bit), rule->consumers >> bit > 1 ? "," : "");
    printf("\n  %s\n", rule->effect);
}

static void print_rule(const struct check_report *report, enum rule_id rule) {
    print_heading(rule_of(rule));
    uint64_t shown = 0;
    for (unsigned i = 0; i < report->findings->len && (show_all || shown < SHOWN_PER_RULE); i++) {
        const struct finding *finding = &g_array_index(report->findings, struct finding, i);
        if (finding->rule != rule)
            continue;
        g_autofree char *message = printable(finding->message);
        if (finding->position == WHOLE_FILE)
            printf("    %s\n", message);
        else
            printf("    %s %" PRIu64 ": %s\n", position_unit(report), finding->position, message);
        shown++;
    }
    if (shown < report->counts[rule])
        printf("    and %" PRIu64 " more%s\n", report->counts[rule] - shown,
               show_all ? "" : " (--all lists them)");
}

static void print_count(uint64_t count, const char *one, const char *many) {
    printf(", %" PRIu64 " %s", count, count == 1 ? one : many);
}

static void print_text(const char *path, const struct check_report *report) {
    for (enum severity severity = SEVERITY_PROBLEM; severity <= SEVERITY_NOTE; severity++)
        for (enum rule_id rule = 0; rule < RULE_COUNT; rule++)
            if (report->counts[rule] && rule_of(rule)->severity == severity)
                print_rule(report, rule);
    g_autofree char *shown_path = printable(path);
    printf("%s: %s", shown_path, code_format_name(report->format));
    print_count(report->entries, "entry", "entries");
    print_count(report->overlaps, "overlap", "overlaps");
    print_count(check_report_total(report, SEVERITY_PROBLEM), "problem", "problems");
    print_count(check_report_total(report, SEVERITY_NOTE), "note", "notes");
    putchar('\n');
}

static enum exit_status check_one(const char *path) {
    g_autoptr(GError) error = NULL;
    g_autoptr(CheckReport) report = check_file(path, &error);
    if (!report)
        return fail("%s", error->message);
    if (common_options.json)
        print_json(path, report);
    else
        print_text(path, report);
    return check_report_total(report, SEVERITY_PROBLEM) ? STATUS_FAILED : STATUS_OK;
}

static enum exit_status run(int count, char **paths) {
    enum exit_status status = STATUS_OK;
    for (int i = 0; i < count; i++)
        if (check_one(paths[i]) != STATUS_OK)
            status = STATUS_FAILED;
    return status;
}

static const GOptionEntry options[] = {
    OPTION_JSON,
    {"all", 0, 0, G_OPTION_ARG_NONE, &show_all,
     "List every finding, not only the first ten of each rule", NULL},
    G_OPTION_ENTRY_NULL,
};

const struct command command_check = {
    .name = "check",
    .operands = "FILE...",
    .summary = "Validate any producer's perf map or jitdump",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .options = options,
    .run = run,
};
