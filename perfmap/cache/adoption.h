/* Pages of another generator's code, which an image has taken over at their own addresses. */
#pragma once

#include "perfmap/base/address_index.h"
#include "perfmap/cache/image.h"

struct cache;

enum page_state {
    PAGE_MOVING, /* into the image or out of it */
    PAGE_ADOPTED,
    PAGE_RELEASED,
};

struct adopted_page {
    uintptr_t address;
    struct extent copy;
    _Atomic enum page_state state;
    bool has_names;
    bool was_writable;
};

struct adoption {
    struct address_index pages; /* signal handlers read it */
    struct image *image;
    enum perfmap_fault_handler handler;
    atomic_bool has_releases; /* that are not recorded yet */
    atomic_bool was_written;  /* our handler made one of those */
};

/* Adopts those pages of [start, end) that never have been. */
int pm_adoption_adopt(struct cache *cache, uintptr_t start, uintptr_t end);
/* Safe in a signal handler. */
int pm_adoption_release(struct adoption *adoption, uintptr_t address);
/* Releases the pages under the queued loads that no longer hold what their image does. */
void pm_adoption_check_loads(struct cache *cache);

static inline struct adopted_page *adopted_page_at(const struct adoption *adoption,
                                                   uintptr_t address) {
    struct adopted_page *page = pm_index_floor(&adoption->pages, address).value;
    return page && address - page->address < page->copy.size ? page : NULL;
}

/* Enters a symbol into the adopted pages that it touches, or takes it out. */
void pm_adoption_name(struct cache *cache, struct symbol *symbol);
void pm_adoption_unname(struct cache *cache, const struct symbol *symbol);
/* Enters the live symbols into pages that have just been adopted. */
void pm_adoption_name_range(struct cache *cache, uintptr_t start, uintptr_t end);
void pm_adoption_record_releases(struct cache *cache);
/* Runs in a forked child's handler. */
void pm_adoption_inherit(struct adoption *adoption);
void pm_adoption_destroy(struct adoption *adoption);

/* Installs the SIGSEGV handler, unless it is in place. */
int pm_faults_serve(struct adoption *adoption);
void pm_faults_inherit(void);
/* If a later handler may chain to ours, that stays, and only passes faults on. */
void pm_faults_stop(void);
