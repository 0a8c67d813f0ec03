/* Strict readers, which share nothing with the writers. */
#include <stubscope/journal.h>

#include "tests/perfmap/fixture.h"

static char *contents;
static struct entry all[1 << 18];

const char *read_file(const char *path, size_t *size) {
    assert_non_null(path);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    fseek(file, 0, SEEK_END);
    size_t length = (size_t)ftell(file);
    rewind(file);
    free(contents);
    contents = calloc(1, length + 1);
    assert_int_equal(fread(contents, 1, length, file), length);
    fclose(file);
    if (size)
        *size = length;
    return contents;
}

static void add(struct entries *entries, struct entry entry) {
    assert_true(entries->count < COUNT(all));
    entries->all[entries->count++] = entry;
}

static uint64_t read_hex(char **at) {
    size_t digits = strspn(*at, "0123456789abcdef");
    assert_true(digits > 0 && (*at)[digits] == ' ');
    uint64_t value = strtoull(*at, NULL, 16);
    *at += digits + 1;
    return value;
}

struct entries read_perf_map(pid_t pid) {
    struct entries entries = {.all = all};
    size_t size;
    read_file(perf_map_path(pid), &size);
    for (char *at = contents, *end; at < contents + size; at = end + 1) {
        end = memchr(at, '\n', size - (size_t)(at - contents));
        assert_non_null(end);
        if (end == at)
            continue;
        *end = '\0';
        uint64_t start = read_hex(&at), length = read_hex(&at);
        assert_true(end - at >= 3);
        assert_true(length > 0); /* or samply loses the next name */
        if (start)
            add(&entries, (struct entry){start, length, at});
    }
    return entries;
}

static uint64_t number_at(size_t offset, size_t size) {
    uint64_t value = 0;
    memcpy(&value, contents + offset, size);
    return value;
}

struct entries read_jitdump(const char *path) {
    struct entries entries = {.all = all};
    size_t size, at = 40;
    read_file(path, &size);
    assert_true(size >= at);
    assert_memory_equal(contents, "DTiJ\1\0\0\0\x28\0\0\0", 12);
    assert_int_equal(number_at(16, 4), PERFMAP_JITDUMP_INITIAL_CLOCK);
    assert_int_equal(number_at(32, 8), 0);
    for (size_t length; at < size; at += length) {
        length = number_at(at + 4, 4);
        assert_in_range(length, 17, size - at);
        entries.unwind_records += number_at(at, 4) == 4;
        if (number_at(at, 4) != 0)
            continue;
        struct entry load = {number_at(at + 32, 8), number_at(at + 40, 8), contents + at + 56};
        assert_int_equal(length, 56 + strlen(load.name) + 1 + load.size);
        add(&entries, load);
    }
    return entries;
}

struct entries read_journal(const char *path) {
    struct entries entries = {.all = all};
    size_t size;
    const struct perfmap_journal_header *header = (const void *)read_file(path, &size);
    assert_memory_equal(header->magic, PERFMAP_JOURNAL_MAGIC, 8);
    size_t whole = header->size ?: size;
    assert_in_range(whole, header->header_size, size);
    /* A reader that does not know the header's size comes to a record that is cut short. */
    size_t end = whole;
    while (end < size && number_at(end, 4) <= size - end) {
        assert_true(number_at(end, 4) >= sizeof(struct perfmap_journal_record));
        end += number_at(end, 4);
    }
    assert_true(end == size || number_at(end, 4) == PERFMAP_JOURNAL_RECORD_MAX);
    size = whole;
    uint64_t sequence = header->snapshot_sequence;
    for (size_t at = header->header_size; at < size;) {
        const struct perfmap_journal_record *record = (const void *)(contents + at);
        const struct perfmap_journal_load *load = (const void *)record;
        assert_in_range(record->size, sizeof *record, size - at);
        if (record->sequence > sequence)
            assert_int_equal(record->sequence, ++sequence);
        if (record->type == PERFMAP_JOURNAL_LOAD)
            add(&entries, (struct entry){load->address, load->code_size, (const char *)(load + 1)});
        if (record->type == PERFMAP_JOURNAL_RETIRE) {
            const struct perfmap_journal_retire *retire = (const void *)record;
            const struct entry *ended = entry_at(entries, (const void *)retire->address);
            assert_non_null(ended);
            all[ended - all] = all[--entries.count];
        }
        at += record->size;
    }
    return entries;
}

const struct entry *entry_at(struct entries entries, const void *start) {
    for (size_t i = entries.count; i-- > 0;)
        if (entries.all[i].start == (uintptr_t)start)
            return &entries.all[i];
    return NULL;
}

static int by_start(const void *a, const void *b) {
    const struct entry *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

void assert_disjoint(struct entries entries) {
    qsort(entries.all, entries.count, sizeof *entries.all, by_start);
    for (size_t i = 1; i < entries.count; i++)
        assert_true(entries.all[i - 1].start + entries.all[i - 1].size <= entries.all[i].start);
}

void assert_entry(struct entries entries, const void *start, const char *name) {
    const struct entry *entry = entry_at(entries, start);
    assert_string_equal(entry ? entry->name : "(none)", name);
}
