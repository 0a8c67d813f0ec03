/* A journal's record, for the files that apply one. */
#pragma once

#include "profile/formats/code_reader.h"

/* It lies whole in the file. Its time has been converted. */
struct journal_record {
    struct code_reader *reader;
    uint64_t offset;
    struct perfmap_journal_record head;
};

/* These bytes of the record, or NULL. */
static inline const uint8_t *journal_record_bytes(const struct journal_record *record,
                                                  uint64_t start, uint64_t size) {
    return start + size <= record->head.size
               ? file_window_get(&record->reader->window, record->offset + start, size)
               : NULL;
}

static inline bool journal_record_copy(const struct journal_record *record, void *target,
                                       size_t size) {
    return size <= record->head.size &&
           file_window_copy(&record->reader->window, record->offset, target, size);
}

/* Bytes of the record that end in a NUL, or NULL. */
static inline const char *journal_record_text(const struct journal_record *record, uint64_t start,
                                              uint64_t size) {
    const uint8_t *bytes = size ? journal_record_bytes(record, start, size) : NULL;
    return bytes && !bytes[size - 1] ? (const char *)bytes : NULL;
}

/* What its parent retires around the fork, a child may still have. */
static inline bool journal_record_may_retire(const struct journal_record *record) {
    struct time_range fork = record->reader->fork;
    return !fork.to || record->head.time_ns < fork.from;
}
