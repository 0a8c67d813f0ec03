/* A symbol's lines and inlined ranges, kept as the journal stores them. */
#pragma once

#include <stubscope/journal.h>
#include <stubscope/perfmap.h>

struct source {
    uint32_t line_count;
    uint32_t inline_count;
    uint32_t strings_size;
    struct perfmap_journal_line lines[]; /* then the inlined ranges, then the strings */
};

/* Leaves *out alone if the details hold neither. free() frees it. */
int pm_source_new(const struct perfmap_details *details, size_t code_size, struct source **out);

static inline size_t source_tables_size(const struct source *source) {
    return source->line_count * sizeof(struct perfmap_journal_line) +
           source->inline_count * sizeof(struct perfmap_journal_inline);
}

static inline const struct perfmap_journal_inline *source_inlines(const struct source *source) {
    return (const struct perfmap_journal_inline *)(source->lines + source->line_count);
}

static inline size_t source_size(const struct source *source) {
    return sizeof *source + source_tables_size(source) + source->strings_size;
}

static inline const char *source_string(const struct source *source, uint32_t offset) {
    return (const char *)source->lines + source_tables_size(source) + offset;
}
