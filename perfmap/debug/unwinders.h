/* Tells this process's own unwinders about generated frames: backtrace() and C++ exceptions. */
#pragma once

#include "perfmap/base/address_index.h"
#include "perfmap/debug/unwind.h"
#include "perfmap/symbol.h"

/* How long a record is kept that another thread's unwinder may be reading without a lock. */
#define UNWINDER_GRACE_NS UINT64_C(10000000000)

struct unwinders {
    struct address_index groups;
    struct frame_group *pending; /* changed, but not registered yet */
    struct frame_group *delayed, *last_delayed;
};

/* Loads libgcc if a symbol needs it. That takes the loader's lock, so call it without ours. */
void pm_unwinders_prepare(const struct perfmap_symbol *symbols, size_t count);
int pm_unwinders_add(struct unwinders *unwinders, const struct symbol *symbol);
void pm_unwinders_remove(struct unwinders *unwinders, const struct symbol *symbol);
/* Additions and removals may wait for this. Only then may a removed symbol be freed. */
void pm_unwinders_commit(struct unwinders *unwinders);
void pm_unwinders_destroy(struct unwinders *unwinders);

/* Where the host lacks that unwinder, these leave their member of `unwind` NULL. */
int pm_nongnu_unwinder_add(struct unwind *unwind, const struct symbol *symbol);
void pm_nongnu_unwinder_remove(struct unwind *unwind);
int pm_llvm_unwinder_add(struct unwind *unwind, const struct symbol *symbol);
void pm_llvm_unwinder_remove(struct unwind *unwind);
void pm_llvm_unwinder_commit(void);
/* Call it before the addresses of retired, installed code are unmapped. */
void pm_llvm_unwinder_flush(void);
