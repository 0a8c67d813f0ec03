#include "cli/upkeep/proof.h"

#include "base/file.h"
#include "profile/formats/journal_reader.h"

#define TABLE_MEMORY_MAX ((size_t)512 << 20)
#define READ_BUDGET ((uint64_t)4 << 20)
#define RANGES_MAX (16u << 20)
#define SLACK_US (5 * G_USEC_PER_SEC)

struct evidence {
    GArray *ranges; /* of struct code_range */
    bool foreign;
};

struct code_range {
    uint64_t address;
    uint64_t size;
};

static int by_range(gconstpointer a, gconstpointer b) {
    const struct code_range *first = a, *second = b;
    if (first->address != second->address)
        return first->address < second->address ? -1 : 1;
    return (first->size > second->size) - (first->size < second->size);
}

static void collect(enum code_event event, const struct code_symbol *symbol, void *context) {
    struct evidence *evidence = context;
    struct code_range range = {symbol->span.address, symbol->span.size};
    if (event == CODE_LOADED && evidence->ranges->len < RANGES_MAX)
        g_array_append_val(evidence->ranges, range);
}

static void compare(enum code_event event, const struct code_symbol *symbol, void *context) {
    struct evidence *evidence = context;
    struct code_range range = {symbol->span.address, symbol->span.size};
    if (event == CODE_LOADED && !g_array_binary_search(evidence->ranges, &range, by_range, NULL))
        evidence->foreign = true;
}

/* False unless all of it was understood. `header` is for a journal. */
static bool replay(const struct leftover *file, enum code_format format, code_listener *listener,
                   struct evidence *evidence, struct perfmap_journal_header *header) {
    int fd = pm_leftover_open(file);
    if (fd < 0)
        return false;
    g_autoptr(CodeTable) table = code_table_new(TABLE_MEMORY_MAX);
    code_table_listen(table, listener, evidence);
    g_autoptr(CodeReader) reader = code_reader_new(format, fd, table);
    enum read_result result;
    while ((result = code_reader_read(reader, READ_BUDGET, NULL)) == READ_MORE)
        code_table_forget(table, TIME_LATEST, FORGET_ALL);
    if (header)
        *header = reader->journal.header;
    return result == READ_CAUGHT_UP && code_reader_finish(reader, NULL) &&
           !reader->progress.skipped && !code_table_usage(table).refused;
}

bool journals_prove(const GPtrArray *journals, const struct leftover *file,
                    enum code_format format) {
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct code_range));
    struct evidence evidence = {.ranges = ranges};
    int64_t written = microseconds_of(file->status.st_mtim.tv_sec, file->status.st_mtim.tv_nsec);
    bool times_match = false;
    for (unsigned i = 0; i < journals->len; i++) {
        const struct leftover *journal = journals->pdata[i];
        struct perfmap_journal_header header;
        if (journal->status.st_uid == file->status.st_uid &&
            replay(journal, CODE_FORMAT_JOURNAL, collect, &evidence, &header))
            times_match |= written >= (int64_t)(header.opened_realtime_ns / 1000) - SLACK_US &&
                           written <= microseconds_of(journal->status.st_mtim.tv_sec,
                                                      journal->status.st_mtim.tv_nsec) +
                                          SLACK_US;
    }
    g_array_sort(ranges, by_range);
    return times_match && replay(file, format, compare, &evidence, NULL) && !evidence.foreign;
}
