#include "profile/check/check.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/check/checker.h"
#include "profile/formats/jitdump_records.h"
#include "profile/formats/journal_reader.h"

void checker_report(struct checker *checker, enum rule_id rule, uint64_t position,
                    const char *format, ...) {
    if (checker->report->counts[rule]++ >= FINDINGS_PER_RULE_MAX)
        return;
    va_list arguments;
    va_start(arguments, format);
    struct finding finding = {rule, position, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(checker->report->findings, finding);
}

bool check_range(struct checker *checker, uint64_t position, uint64_t address, uint64_t size) {
    if (!size)
        checker_report(checker, RULE_BAD_RANGE, position, "the size is 0");
    else if (!address)
        checker_report(checker, RULE_BAD_RANGE, position, "the address is 0");
    else if (size > UINT64_MAX - address)
        checker_report(checker, RULE_BAD_RANGE, position, "address + size overflows 64 bits");
    else
        return true;
    return false;
}

void check_folded_name(struct checker *checker, uint64_t position, const char *name,
                       size_t length) {
    if (length && *name == '(')
        checker_report(checker, RULE_NAME_SPLIT, position, "the name begins with '('");
    else if (memmem(name, length, "->", 2))
        checker_report(checker, RULE_NAME_SPLIT, position, "the name contains '->'");
    for (const char *special = ";(\"'"; *special; special++) {
        if (memchr(name, *special, length)) {
            checker_report(checker, RULE_NAME_CHANGED, position, "the name contains '%c'",
                           *special);
            return;
        }
    }
}

static void clear_finding(gpointer finding) {
    g_free(((struct finding *)finding)->message);
}

static int compare_positions(gconstpointer first, gconstpointer second) {
    /* Adding 1 puts WHOLE_FILE first. */
    uint64_t a = ((const struct finding *)first)->position + 1;
    uint64_t b = ((const struct finding *)second)->position + 1;
    return (a > b) - (a < b);
}

static struct check_report *run(struct checker *checker, enum code_format format, GError **error) {
    g_autoptr(CheckReport) report = g_new0(struct check_report, 1);
    report->format = format;
    report->findings = g_array_new(FALSE, FALSE, sizeof(struct finding));
    g_array_set_clear_func(report->findings, clear_finding);
    checker->report = report;
    if (format == CODE_FORMAT_JITDUMP)
        check_jitdump(checker);
    else
        check_perf_map(checker);
    bool readable = file_window_check(&checker->window, error);
    file_window_drop(&checker->window);
    g_clear_pointer(&checker->mappings, g_array_unref);
    if (!readable)
        return NULL;
    if (report->entries > CHECK_ENTRIES_MAX) {
        fail_with(error, ERROR_LIMIT, "has more than %d entries, the most that can be checked",
                  CHECK_ENTRIES_MAX);
        return NULL;
    }
    g_array_sort(report->findings, compare_positions);
    return g_steal_pointer(&report);
}

struct check_report *check_contents(int fd, enum code_format format, GError **error) {
    return run(&(struct checker){.window.fd = fd}, format, error);
}

/* Describes a file that is clearly not a perf map. NULL if it could be one. */
static const char *identify_other_format(int fd) {
    char head[64] = {0};
    ssize_t size = pread(fd, head, sizeof head - 1, 0);
    if (g_str_has_prefix(head, PERFMAP_JOURNAL_MAGIC))
        return "a journal";
    if (is_utf16(head))
        return "UTF-16 text";
    if (size > 0 && strlen(head) < (size_t)size && !strchr(head, ' '))
        return "binary data";
    return NULL;
}

struct check_report *check_file(const char *path, GError **error) {
    struct checker checker = {.path = path};
    int fd = checker.window.fd = open_regular_file(AT_FDCWD, path, &checker.status, error);
    if (fd < 0)
        return NULL;
    bool is_dump = jitdump_has_magic(fd) || g_str_has_suffix(path, ".dump");
    const char *foreign = is_dump ? NULL : identify_other_format(fd);
    struct check_report *report = NULL;
    if (foreign)
        fail_with(error, ERROR_UNSUPPORTED, "holds %s, not a perf map or a jitdump", foreign);
    else
        report = run(&checker, is_dump ? CODE_FORMAT_JITDUMP : CODE_FORMAT_PERF_MAP, error);
    if (!report)
        g_prefix_error(error, "%s: ", path);
    close(fd);
    return report;
}

void check_report_free(struct check_report *report) {
    if (report)
        g_array_unref(report->findings);
    g_free(report);
}

uint64_t check_report_total(const struct check_report *report, enum severity severity) {
    uint64_t total = 0;
    for (enum rule_id rule = 0; rule < RULE_COUNT; rule++)
        total += rule_of(rule)->severity == severity ? report->counts[rule] : 0;
    return total;
}
