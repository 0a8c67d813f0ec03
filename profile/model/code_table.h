/* The generated code of one process, by address and time. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "profile/model/timeline.h"

struct code_symbol {
    struct span span; /* `since` and `until` are CLOCK_MONOTONIC nanoseconds, or a map's lines */
    uint32_t index;   /* the producer's number for it, or a map's line */
    uint32_t image;   /* the number of the image that holds its probe point, or 0 */
    uint32_t detail_size;
    uint32_t backdating_us; /* how long after `since` it was compiled; 0 unless a journal says */
    uint16_t group_length;  /* 0 without a group */
    uint8_t kind;           /* enum perfmap_kind, from a journal */
    uint8_t flags;          /* enum perfmap_symbol_flag, from a journal */
    char symbol[];          /* "Group::name", in any bytes but NUL */
};

/* The symbol without its group. */
const char *code_symbol_name(const struct code_symbol *symbol);
/* What its reader keeps with it: `detail_size` bytes, not aligned. */
const uint8_t *code_symbol_detail(const struct code_symbol *symbol);

struct code_load {
    uint64_t address;
    uint64_t size;
    uint64_t time;
    uint32_t index;
    uint32_t backdating_us;
    const char *symbol;
    size_t symbol_length;
    uint16_t group_length;
    uint8_t kind;
    uint8_t flags;
    const void *detail;
    uint32_t detail_size;
};

enum code_event {
    CODE_LOADED,
    CODE_RETIRED,
    CODE_AMENDED, /* it gained or lost a probe point or details */
};

/* A listener may retire code, but must not change the table in any other way. */
typedef void code_listener(enum code_event event, const struct code_symbol *symbol, void *context);

typedef struct code_table CodeTable;

/* At `memory_limit` bytes the oldest history goes first; after that, new code is refused. */
struct code_table *code_table_new(size_t memory_limit);
void code_table_free(struct code_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeTable, code_table_free)

void code_table_set_limit(struct code_table *table, size_t memory_limit);
void code_table_listen(struct code_table *table, code_listener *listener, void *context);

/* Retires whatever the new code overlaps, whole. Returns NULL for an empty or impossible range,
 * and at the limit. A pointer to a symbol lasts until the table next changes. */
const struct code_symbol *code_table_load(struct code_table *table, const struct code_load *load);
/* Returns the live symbol that began at the address, or NULL. */
const struct code_symbol *code_table_retire(struct code_table *table, uint64_t address,
                                            uint64_t time);
/* Replaces the image and the detail of a live symbol. At the limit, nothing changes. */
void code_table_amend(struct code_table *table, const struct code_symbol *symbol, uint32_t image,
                      const void *detail, uint32_t detail_size);
void code_table_retire_all(struct code_table *table, uint64_t time);

enum forget_scope {
    FORGET_ALL,
    FORGET_NAMES, /* code_table_ever_had still knows their addresses, unless they were in an image
                   */
};

/* Frees symbols that were retired at or before the time. */
void code_table_forget(struct code_table *table, uint64_t time, enum forget_scope scope);

const struct code_symbol *code_table_find(const struct code_table *table, uint64_t address,
                                          uint64_t time);

/* The live symbol that begins at the address, or NULL. */
const struct code_symbol *code_table_live_at(const struct code_table *table, uint64_t address);

/* The lowest live symbol that shares a byte with the range, or NULL. */
const struct code_symbol *code_table_overlap(const struct code_table *table, uint64_t address,
                                             uint64_t size);

/* Whether any symbol, live or retired, covers the address. */
bool code_table_ever_had(const struct code_table *table, uint64_t address);

/* For a lookup without an exact time. Each is NULL where there is none. */
struct code_candidates {
    const struct code_symbol *first;
    const struct code_symbol *rival; /* of another name */
    bool has_namesake; /* one of the same name began elsewhere, or had another detail */
};

struct code_candidates code_table_live_during(const struct code_table *table, uint64_t address,
                                              struct time_range range);
struct code_candidates code_table_loaded_since(const struct code_table *table, uint64_t address,
                                               uint64_t time);

/* The earliest symbol with the range and the name of one from another table, or NULL. */
const struct code_symbol *code_table_first_like(const struct code_table *table,
                                                const struct code_symbol *model);

/* The lowest live symbol that begins at or above the address, or NULL. To list a table, start at 0
 * and go on from each symbol's end; the table may change in between. */
const struct code_symbol *code_table_next(const struct code_table *table, uint64_t address);

/* Visits the retired symbols, and unless told not to the live ones. The table must not change. */
void code_table_visit(const struct code_table *table, bool retired_only, span_visitor *visit,
                      void *context);

struct code_table_usage {
    size_t live;
    size_t retired;
    size_t bytes;
    uint64_t refused; /* loads that did not fit */
    bool overflowed;  /* loads were refused, or history was dropped to make room */
};

struct code_table_usage code_table_usage(const struct code_table *table);
