#include <inttypes.h>
#include <string.h>

#include "perfmap/files/map_line.h"
#include "profile/check/checker.h"
#include "profile/formats/perf_map_lines.h"

struct entry {
    uint64_t address;
    uint64_t end;
    uint64_t line;
    uint64_t name_hash;
};

/* FNV-1a. Names are only compared, so a hash saves keeping millions of them. */
static uint64_t hash_name(const char *name, size_t length) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)name[i]) * 0x100000001b3;
    return hash;
}

static void check_layout(struct checker *checker, const struct perf_map_line *line) {
    static const struct {
        enum line_oddity oddity;
        enum rule_id rule;
        const char *message;
    } oddities[] = {
        {LINE_BYTE_ORDER_MARK, RULE_BYTE_ORDER_MARK, "the file begins with a byte-order mark"},
        {LINE_HEX_PREFIX, RULE_HEX_PREFIX, "a number begins with 0x"},
        {LINE_EXTRA_SPACE, RULE_EXTRA_SPACE, "the line has extra white space"},
        {LINE_CRLF, RULE_CRLF, "the line ends in CR LF"},
        {LINE_UNTERMINATED, RULE_NO_FINAL_NEWLINE, "the last line has no newline"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(oddities); i++)
        if (line->oddities & oddities[i].oddity)
            checker_report(checker, oddities[i].rule, line->number, "%s", oddities[i].message);
}

static void check_encoding(struct checker *checker, const struct perf_map_line *line) {
    const char *end = line->text + line->length;
    /* GLib stops at a NUL too, which is valid UTF-8. */
    for (const char *at = line->text; !g_utf8_validate_len(at, (size_t)(end - at), &at); at++) {
        if (*at) {
            checker_report(checker, RULE_INVALID_UTF8, line->number,
                           "the byte 0x%02x is not valid UTF-8", (uint8_t)*at);
            return;
        }
    }
}

static void check_name(struct checker *checker, const struct perf_map_line *line) {
    if (line->length < MAP_NAME_MIN)
        checker_report(checker, RULE_SHORT_NAME, line->number, "the name has fewer than 3 bytes");
    if (memchr(line->text, '\r', line->length))
        checker_report(checker, RULE_CARRIAGE_RETURN, line->number,
                       "the name contains a carriage return");
    if (memchr(line->text, '\0', line->length))
        checker_report(checker, RULE_NUL_IN_NAME, line->number, "the name contains a NUL");
    check_folded_name(checker, line->number, line->text, line->length);
}

static void check_entry(struct checker *checker, const struct perf_map_line *line,
                        GArray *entries) {
    checker->report->entries++;
    check_name(checker, line);
    if (!check_range(checker, line->number, line->address, line->size))
        return;
    check_entry_mapping(checker, line->number, line->address);
    struct entry entry = {line->address, line->address + line->size, line->number,
                          hash_name(line->text, line->length)};
    g_array_append_val(entries, entry);
}

/* By address, longest first. Identical entries end up adjacent. */
static int compare_entries(gconstpointer first, gconstpointer second) {
    const struct entry *a = first;
    const struct entry *b = second;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    if (a->end != b->end)
        return a->end > b->end ? -1 : 1;
    return (a->name_hash > b->name_hash) - (a->name_hash < b->name_hash);
}

static void check_overlaps(struct checker *checker, GArray *entries) {
    g_array_sort(entries, compare_entries);
    const struct entry *highest_end = (const struct entry *)entries->data;
    for (unsigned i = 1; i < entries->len; i++) {
        const struct entry *entry = &g_array_index(entries, struct entry, i);
        if (compare_entries(entry - 1, entry) == 0) {
            checker_report(checker, RULE_REPEATED_ENTRY, entry->line,
                           "the entry repeats line %" PRIu64, entry[-1].line);
            continue;
        }
        if (entry->address < highest_end->end) {
            checker->report->overlaps++;
            checker_report(checker, RULE_OVERLAP, MAX(entry->line, highest_end->line),
                           "the range overlaps that of line %" PRIu64 " at 0x%" PRIx64,
                           MIN(entry->line, highest_end->line), entry->address);
        }
        if (entry->end > highest_end->end)
            highest_end = entry;
    }
}

void check_perf_map(struct checker *checker) {
    if (checker->path)
        check_map_file(checker);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    struct perf_map_lines lines = {.window = &checker->window, .finished = true};
    enum line_form previous = LINE_BLANK;
    for (struct perf_map_line line; perf_map_next_line(&lines, &line); previous = line.form) {
        if (line.form == LINE_TOO_LONG) {
            checker_report(checker, RULE_LINE_TOO_LONG, line.number, "the line is over 1 MiB long");
            break;
        }
        check_layout(checker, &line);
        check_encoding(checker, &line);
        if (line.form == LINE_ENTRY)
            check_entry(checker, &line, entries);
        else if (line.form == LINE_MALFORMED)
            checker_report(checker, RULE_MALFORMED_LINE, line.number,
                           "the line is not START SIZE NAME with two hex numbers%s",
                           previous == LINE_ENTRY ? " (a newline in the name above?)" : "");
        if (checker->report->entries > CHECK_ENTRIES_MAX)
            return;
    }
    check_overlaps(checker, entries);
}
