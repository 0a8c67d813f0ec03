/* Pages of another generator's code, which an image has taken over at their own addresses. */
#pragma once

#include "perfmap/base/address_index.h"
#include "perfmap/cache/image.h"

struct library;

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
};

struct adoption {
    struct address_index pages; /* signal handlers read it */
    size_t page_count;
    struct image *image;
    atomic_bool has_news; /* a page has been released */
};

/* Enters a symbol into the adopted pages that it touches, or takes it out. */
void pm_adoption_name(struct library *library, struct symbol *symbol);
void pm_adoption_unname(struct library *library, const struct symbol *symbol);
/* Enters the live symbols into pages that have just been adopted. */
void pm_adoption_name_range(struct library *library, uintptr_t start, uintptr_t end);
void pm_adoption_record_releases(struct library *library);
const struct image *pm_adoption_image_at(const struct adoption *adoption, uintptr_t address);
/* Runs in a forked child's handler. */
void pm_adoption_inherit(struct adoption *adoption);
void pm_adoption_destroy(struct library *library);
