#include "tests/published/builders.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int file_with(const void *bytes, size_t size) {
    int fd = memfd_create("test", MFD_CLOEXEC);
    if (write(fd, bytes, size) != (ssize_t)size)
        abort();
    return fd;
}

static GByteArray *append(GByteArray *file, const void *bytes, size_t size) {
    return g_byte_array_append(file, bytes, (unsigned)size);
}

static void append_zeros(GByteArray *file, size_t count) {
    while (count--)
        append(file, "", 1);
}

GByteArray *dump_new(void) {
    const struct jitdump_header header = {JITDUMP_MAGIC, .version = 1, .size = sizeof header};
    return append(g_byte_array_new(), &header, sizeof header);
}

static void dump_prefix(GByteArray *dump, enum jitdump_type type, size_t body, uint64_t time) {
    const struct jitdump_prefix prefix = {type, (uint32_t)(sizeof prefix + body), time};
    append(dump, &prefix, sizeof prefix);
}

void dump_load(GByteArray *dump, uint64_t time, uint64_t address, uint64_t size, const char *name) {
    const struct jitdump_load load = {.address = address, .size = size, .index = dump->len};
    dump_prefix(dump, JITDUMP_LOAD, sizeof load + strlen(name) + 1 + size, time);
    append(dump, &load, sizeof load);
    append(dump, name, strlen(name));
    append_zeros(dump, 1 + size);
}

void dump_lines(GByteArray *dump, uint64_t address, const char *file,
                const struct jitdump_debug_entry *entries, size_t count) {
    struct {
        struct jitdump_prefix prefix;
        struct jitdump_debug_info table;
    } head = {{JITDUMP_DEBUG_INFO,
               (uint32_t)(sizeof head + count * (sizeof *entries + strlen(file) + 1)), 1},
              {address, count}};
    g_byte_array_append(dump, (const uint8_t *)&head, sizeof head);
    for (size_t i = 0; i < count; i++) {
        g_byte_array_append(dump, (const uint8_t *)&entries[i], sizeof *entries);
        g_byte_array_append(dump, (const uint8_t *)file, (guint)strlen(file) + 1);
    }
}

void dump_move(GByteArray *dump, uint64_t time, uint64_t from, uint64_t to, uint64_t size) {
    const struct jitdump_move move = {.old_address = from, .new_address = to, .size = size};
    dump_prefix(dump, JITDUMP_MOVE, sizeof move, time);
    append(dump, &move, sizeof move);
}

GByteArray *journal_new(struct perfmap_journal_header header) {
    memcpy(header.magic, PERFMAP_JOURNAL_MAGIC, sizeof header.magic);
    header.version = PERFMAP_JOURNAL_VERSION;
    header.header_size = sizeof header;
    return append(g_byte_array_new(), &header, sizeof header);
}

/* `record` begins a struct of `size` bytes. */
static void journal_add(GByteArray *journal, struct perfmap_journal_record *record, size_t size,
                        const char *text) {
    size_t length = strlen(text);
    record->size = (uint32_t)(size + (length ? length + 8 : 0)) & ~7u;
    append(journal, record, size);
    append(journal, text, length);
    append_zeros(journal, record->size - size - length);
}

void journal_load(GByteArray *journal, struct journal_event event, uint32_t size,
                  const char *name) {
    struct perfmap_journal_load load = {{0, PERFMAP_JOURNAL_LOAD, event.sequence, event.time},
                                        .address = event.address,
                                        .code_size = size,
                                        .name_length = (uint16_t)strlen(name)};
    journal_add(journal, &load.record, sizeof load, name);
}

void journal_retire(GByteArray *journal, struct journal_event event) {
    struct perfmap_journal_retire retire = {{0, PERFMAP_JOURNAL_RETIRE, event.sequence, event.time},
                                            event.address};
    journal_add(journal, &retire.record, sizeof retire, "");
}

void journal_source(GByteArray *journal, struct journal_event event, const char *strings) {
    struct perfmap_journal_source source = {{0, PERFMAP_JOURNAL_SOURCE, event.sequence, event.time},
                                            .address = event.address,
                                            .strings_size = (uint32_t)strlen(strings) + 1};
    journal_add(journal, &source.record, sizeof source, strings);
}

void journal_image(GByteArray *journal, uint32_t number, const char *name) {
    struct perfmap_journal_image image = {.record.type = PERFMAP_JOURNAL_IMAGE,
                                          .number = number,
                                          .name_length = (uint32_t)strlen(name)};
    journal_add(journal, &image.record, sizeof image, name);
}

void journal_finish(GByteArray *journal, uint64_t time, enum perfmap_journal_end_reason reason) {
    struct perfmap_journal_end end = {{0, PERFMAP_JOURNAL_END, 0, time}, .reason = reason};
    journal_add(journal, &end.record, sizeof end, "");
}

void append_damage(GByteArray *file) {
    const uint32_t words[6] = {4, 4};
    append(file, words, sizeof words);
}
