/* Moving pages into an image, and out again. */
#include "perfmap/cache/adoption.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perfmap/cache/cache.h"

#define ORIGINAL_PROTECTION (PROT_READ | PROT_WRITE | PROT_EXEC)

static const char consequence[] = "the pages stay as they were, and take no uprobes";

static int allocate_pages(struct cache *cache, size_t size, struct extent *out) {
    struct image **image = &cache->adoption.image;
    size_t page_size = (size_t)getpagesize();
    int error = *image ? pm_cache_allocate_in(*image, size, page_size, out) : -ERANGE;
    if (error == -ERANGE) {
        error = pm_cache_add_file(cache, size, consequence, image);
        if (error)
            return error;
        error = pm_cache_allocate_in(*image, size, page_size, out);
    }
    if (error || (error = pm_file_check(&(*image)->file, NULL)))
        report(cache->context, error, (*image)->file.path, consequence);
    return error;
}

/* Returns how many bytes of pages it could record. */
static size_t record_pages(struct cache *cache, uintptr_t start, struct extent room) {
    size_t page_size = room.image->page_size, done = 0;
    for (; done < room.size; done += page_size) {
        struct adopted_page *page = pool_allocate(cache->adoption.pages.pool, sizeof *page);
        if (!page)
            break;
        *page = (struct adopted_page){.address = start + done,
                                      .copy = {room.image, room.offset + done, page_size}};
        if (pm_index_insert(&cache->adoption.pages, page->address, page_size, page) < 0)
            break;
    }
    return done;
}

/* Writers are stopped before the copy is taken, and the new mapping replaces the old at once. */
static int move_in(uint8_t *start, struct extent room) {
    struct image *image = room.image;
    int error = mprotect(start, room.size, PROT_READ | PROT_EXEC) < 0 ? -errno : 0;
    if (!error) {
        memcpy(image->writable + room.offset, start, room.size);
        if (mmap(start, room.size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, image->file.fd,
                 (off_t)room.offset) != MAP_FAILED) {
            __builtin___clear_cache((char *)start, (char *)start + room.size);
            return 0;
        }
        error = -errno;
    }
    mprotect(start, room.size, ORIGINAL_PROTECTION);
    return error;
}

static int adopt_run(struct cache *cache, uintptr_t start, size_t size) {
    struct extent room;
    int error = cache_has_room(cache, size) ? allocate_pages(cache, size, &room) : -ENOSPC;
    if (error)
        return error;
    error = record_pages(cache, start, room) < size ? -ENOMEM : move_in((uint8_t *)start, room);
    INDEX_EACH_IN (struct adopted_page *, page, &cache->adoption.pages, start, start + size - 1) {
        page->has_names = !error;
        page->state = error ? PAGE_RELEASED : PAGE_ADOPTED;
    }
    if (error)
        return error;
    cache_hold(cache, room);
    struct area *text = &room.image->areas[SECTION_TEXT];
    text->size = room.offset + size - text->offset;
    pm_adoption_name_range(cache, start, start + size);
    return 0;
}

int pm_adoption_adopt(struct cache *cache, uintptr_t start, uintptr_t end) {
    uintptr_t page_size = (uintptr_t)getpagesize();
    int error = 0;
    for (uintptr_t at = start, run_end; at < end && !error; at = run_end + page_size) {
        for (run_end = at; run_end < end && !pm_index_get(&cache->adoption.pages, run_end);)
            run_end += page_size;
        if (run_end > at)
            error = adopt_run(cache, at, run_end - at);
    }
    return error;
}

/*
 * Replaces the page with an anonymous copy of the image's bytes, which hold no breakpoints. The
 * last mprotect makes perf use the perf map for it again. If the copy fails, the page becomes
 * writable as it is.
 */
static int move_out(const struct adopted_page *page) {
    size_t size = page->copy.size;
    char *fresh = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (fresh != MAP_FAILED) {
        memcpy(fresh, page->copy.image->writable + page->copy.offset, size);
        __builtin___clear_cache(fresh, fresh + size);
        if (mprotect(fresh, size, PROT_READ | PROT_EXEC) < 0 ||
            mremap(fresh, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, page->address) == MAP_FAILED)
            munmap(fresh, size);
    }
    return mprotect((void *)page->address, size, ORIGINAL_PROTECTION) < 0 ? -errno : 0;
}

/* A thread that finds the page moving retries its write, and faults until the move is over. */
static int release(struct adoption *adoption, struct adopted_page *page) {
    enum page_state expected = PAGE_ADOPTED;
    if (!atomic_compare_exchange_strong(&page->state, &expected, PAGE_MOVING))
        return 0;
    int error = move_out(page);
    page->state = error ? PAGE_ADOPTED : PAGE_RELEASED;
    adoption->has_releases = true;
    return error;
}

int pm_adoption_release(struct adoption *adoption, uintptr_t address) {
    struct adopted_page *page = adopted_page_at(adoption, address);
    return page ? release(adoption, page) : -ENOENT;
}

void pm_adoption_inherit(struct adoption *adoption) {
    adoption->image = NULL;
    /* A release that another thread had under way will never end in the child. */
    INDEX_EACH (struct adopted_page *, page, &adoption->pages) {
        if (page->state == PAGE_MOVING) {
            page->state = PAGE_ADOPTED;
            release(adoption, page);
        }
    }
}

void pm_adoption_destroy(struct adoption *adoption) {
    INDEX_EACH (struct adopted_page *, page, &adoption->pages)
        release(adoption, page);
}
