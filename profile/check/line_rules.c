#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "profile/check/jitdump_rules.h"

#define FILE_NAME_MAX ((size_t)4 * PATH_MAX)

/* Returns the entry's file name, or NULL if that does not end before `end`. */
static const char *read_entry(struct checker *checker, uint64_t offset, uint64_t end,
                              struct jitdump_debug_entry *entry) {
    size_t room = MIN(end - offset, sizeof *entry + FILE_NAME_MAX);
    struct cursor rest = {.at = file_window_get(&checker->window, offset, room), .left = room};
    return rest.at ? jitdump_take_line(&rest, entry) : NULL;
}

/* Each rule is reported at most once for a record. */
struct reported_rules {
    bool order;
    bool shorthand;
    bool empty_name;
};

static bool first_time(bool *seen) {
    bool first = !*seen;
    *seen = true;
    return first;
}

void check_line_record(struct checker *checker, const struct jitdump_record *record,
                       struct pending_lines *pending) {
    *pending = (struct pending_lines){record->offset, record->debug.address, 0, UINT64_MAX, 0};
    uint64_t end = record->offset + record->prefix.size;
    struct reported_rules seen = {0};
    for (uint64_t at = record->rest; pending->count < record->debug.entry_count; pending->count++) {
        struct jitdump_debug_entry entry;
        const char *file = read_entry(checker, at, end, &entry);
        if (!file) {
            checker_report(checker, RULE_BAD_RECORD, record->offset,
                           "the record ends after %" PRIu64 " of its %" PRIu64 " line entries",
                           pending->count, record->debug.entry_count);
            pending->count = 0;
            return;
        }
        if (entry.address < pending->highest && first_time(&seen.order))
            checker_report(checker, RULE_LINES_ORDER, at,
                           "the line entry's address is below the one before it");
        if (strcmp(file, JITDUMP_SAME_FILE) == 0 && first_time(&seen.shorthand))
            checker_report(checker, RULE_SAME_FILE_SHORTHAND, at,
                           "the line entry gives 0xff for \"the same file\"");
        if (!*file && first_time(&seen.empty_name))
            checker_report(checker, RULE_EMPTY_FILE_NAME, at, "the line entry has no file name");
        pending->lowest = MIN(pending->lowest, entry.address);
        pending->highest = MAX(pending->highest, entry.address);
        at += sizeof entry + strlen(file) + 1;
    }
}

void check_lines_against_load(struct checker *checker, const struct pending_lines *pending,
                              const struct jitdump_load *load) {
    if (!pending->count)
        return;
    uint64_t end = load->address + load->size;
    if (pending->address != load->address)
        checker_report(checker, RULE_LINES_OF_OTHER_CODE, pending->offset,
                       "the lines are for 0x%" PRIx64 ", but the next load is at 0x%" PRIx64,
                       pending->address, load->address);
    else if (pending->lowest < load->address || pending->highest > end)
        checker_report(checker, RULE_LINES_OUTSIDE, pending->offset,
                       "the lines run from 0x%" PRIx64 " to 0x%" PRIx64 ", the code from 0x%" PRIx64
                       " to 0x%" PRIx64,
                       pending->lowest, pending->highest, load->address, end);
    else if (pending->highest < end)
        checker_report(checker, RULE_LINES_UNCLOSED, pending->offset,
                       "the lines end %" PRIu64 " bytes before the code does",
                       end - pending->highest);
}
