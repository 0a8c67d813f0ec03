/* Builds journals and jitdumps in memory, record by record. */
#pragma once

#include <glib.h>
#include <stubscope/journal.h>

#include "profile/formats/jitdump_records.h"

/* A descriptor of a file without a name that holds the bytes. */
int file_with(const void *bytes, size_t size);

GByteArray *dump_new(void);
void dump_load(GByteArray *dump, uint64_t time, uint64_t address, uint64_t size, const char *name);
void dump_lines(GByteArray *dump, uint64_t address, const char *file,
                const struct jitdump_debug_entry *entries, size_t count);
void dump_move(GByteArray *dump, uint64_t time, uint64_t from, uint64_t to, uint64_t size);

struct journal_event {
    uint64_t sequence;
    uint64_t time;
    uint64_t address;
};

/* Fills in the magic, the version and the size. */
GByteArray *journal_new(struct perfmap_journal_header header);
void journal_load(GByteArray *journal, struct journal_event event, uint32_t size, const char *name);
void journal_retire(GByteArray *journal, struct journal_event event);
void journal_source(GByteArray *journal, struct journal_event event, const char *strings);
void journal_image(GByteArray *journal, uint32_t number, const char *name);
void journal_finish(GByteArray *journal, uint64_t time, enum perfmap_journal_end_reason reason);

/* Appends a record of either format whose size is 4, which ends all reading. */
void append_damage(GByteArray *file);
