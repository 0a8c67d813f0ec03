/* Moving pages into an image, and out again. */
#include "perfmap/cache/adoption.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "perfmap/base/machine.h"
#include "perfmap/cache/cache.h"
#include "perfmap/files/own_mapping.h"

static const char consequence[] = "the pages stay as they were, and take no uprobes";

static int protection(bool writable) {
    return PROT_READ | PROT_EXEC | (writable ? PROT_WRITE : 0);
}

/* Writers wait for a moving page, so no handler may write on the thread that moves it, or stop that
 * thread for a garbage collection. */
static void block_signals(sigset_t *old) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, old);
}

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
static size_t record_pages(struct cache *cache, uintptr_t start, struct extent room,
                           bool writable) {
    size_t page_size = room.image->page_size, done = 0;
    for (; done < room.size; done += page_size) {
        struct adopted_page *page = pool_allocate(cache->adoption.pages.pool, sizeof *page);
        if (!page)
            break;
        *page = (struct adopted_page){.address = start + done,
                                      .copy = {room.image, room.offset + done, page_size},
                                      .was_writable = writable};
        if (pm_index_insert(&cache->adoption.pages, page->address, page_size, page) < 0)
            break;
    }
    return done;
}

/* Writers are stopped before the copy is taken, and the new mapping replaces the old at once. */
static int move_in(uint8_t *start, struct extent room, bool writable) {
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
    mprotect(start, room.size, protection(writable));
    return error;
}

static int adopt_run(struct cache *cache, uintptr_t start, size_t size, bool writable) {
    struct extent room;
    int error = cache_has_room(cache, size) ? allocate_pages(cache, size, &room) : -ENOSPC;
    if (error)
        return error;
    sigset_t mask;
    block_signals(&mask);
    error = record_pages(cache, start, room, writable) < size
                ? -ENOMEM
                : move_in((uint8_t *)start, room, writable);
    INDEX_EACH_IN (struct adopted_page *, page, &cache->adoption.pages, start, start + size - 1) {
        page->has_names = !error;
        page->state = error ? PAGE_RELEASED : PAGE_ADOPTED;
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (error)
        return error;
    cache_hold(cache, room);
    struct area *text = &room.image->areas[SECTION_TEXT];
    text->size = room.offset + size - text->offset;
    pm_adoption_name_range(cache, start, start + size);
    return 0;
}

/* Without /proc, any page may be. */
static bool is_writable(uintptr_t page, struct process_mapping *mapping) {
    return !pm_own_mapping_at(page, mapping) || mapping->writable;
}

static int refuse(struct cache *cache, int error, const char *cause, const char *remedy) {
    pm_report_fault(cache->context, (struct fault){0, error, "perfmap_adopt_pages", cause, remedy});
    return error;
}

static int check_adoptable(struct cache *cache, uintptr_t start, uintptr_t end) {
    struct process_mapping mapping = {0};
    for (uintptr_t at = start; at < end; at += (uintptr_t)getpagesize()) {
        if (pm_index_get(&cache->adoption.pages, at))
            continue;
        bool writable = is_writable(at, &mapping);
        if (mapping.inode)
            return refuse(cache, -ENOTSUP,
                          "these pages are shared or a file's, so a copy would miss writes to them",
                          consequence);
        if (writable && !cache->adoption.handler)
            return refuse(cache, -EPERM, "a write to these pages would crash the process",
                          "call perfmap_handle_faults first");
    }
    return 0;
}

int pm_adoption_adopt(struct cache *cache, uintptr_t start, uintptr_t end) {
    uintptr_t page_size = (uintptr_t)getpagesize();
    struct process_mapping mapping = {0};
    int error = check_adoptable(cache, start, end);
    for (uintptr_t at = start, run_end; at < end && !error; at = larger(run_end, at + page_size)) {
        bool writable = is_writable(at, &mapping);
        uintptr_t limit = mapping.end > at ? smaller(mapping.end, end) : end;
        for (run_end = at; run_end < limit && !pm_index_get(&cache->adoption.pages, run_end);)
            run_end += page_size;
        if (run_end > at)
            error = adopt_run(cache, at, run_end - at, writable);
    }
    return error;
}

/* How a page differs from its image. Its owner can write to it after an mprotect. */
struct changes {
    bool breakpoints, writes;
};

static struct changes changes_in(const struct adopted_page *page) {
    const uint8_t *now = (const uint8_t *)page->address;
    const uint8_t *then = page->copy.image->writable + page->copy.offset;
    struct changes changes = {0};
    if (memcmp(now, then, page->copy.size) == 0)
        return changes;
    for (size_t at = 0; at < page->copy.size; at += BREAKPOINT_SIZE) {
        uint32_t bits = 0;
        memcpy(&bits, now + at, BREAKPOINT_SIZE);
        if (memcmp(&bits, then + at, BREAKPOINT_SIZE) == 0)
            continue;
        if ((bits & BREAKPOINT_MASK) == BREAKPOINT_BITS)
            changes.breakpoints = true;
        else
            changes.writes = true;
    }
    return changes;
}

static void replace_with_copy(const struct adopted_page *page, const uint8_t *bytes) {
    size_t size = page->copy.size;
    char *fresh = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (fresh == MAP_FAILED)
        return;
    memcpy(fresh, bytes, size);
    __builtin___clear_cache(fresh, fresh + size);
    if (mprotect(fresh, size, PROT_READ | PROT_EXEC) < 0 ||
        mremap(fresh, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, page->address) == MAP_FAILED)
        munmap(fresh, size);
}

/*
 * Makes the page anonymous again. A uprobe's breakpoint would be fatal there, and among the owner's
 * writes it cannot be told from an operand, so a page with both keeps its mapping. The last
 * mprotect makes perf use the perf map for it again.
 */
static int move_out(const struct adopted_page *page) {
    struct changes changes = changes_in(page);
    if (!changes.writes)
        replace_with_copy(page, page->copy.image->writable + page->copy.offset);
    else if (!changes.breakpoints)
        replace_with_copy(page, (const uint8_t *)page->address);
    int result = mprotect((void *)page->address, page->copy.size, protection(page->was_writable));
    return result < 0 ? -errno : 0;
}

/* The owner may have changed its protection, or unmapped it, and other memory may lie there now. */
static bool is_in_place(const struct adopted_page *page, struct process_mapping *mapping) {
    if (!pm_own_mapping_at(page->address, mapping))
        return syscall(SYS_msync, page->address, page->copy.size, MS_ASYNC) == 0;
    return mapping->inode && mapping->readable && !mapping->writable && mapping->executable &&
           mapping->offset + (page->address - mapping->start) == page->copy.offset;
}

static int release(struct adoption *adoption, struct adopted_page *page,
                   struct process_mapping *mapping) {
    sigset_t mask;
    block_signals(&mask);
    enum page_state state = PAGE_ADOPTED;
    int error = 0;
    if (atomic_compare_exchange_strong(&page->state, &state, PAGE_MOVING)) {
        error = is_in_place(page, mapping) ? move_out(page) : 0;
        page->state = error ? PAGE_ADOPTED : PAGE_RELEASED;
        adoption->has_releases = true;
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    /* A thread that finds the page moving retries its write, and faults until the move is over. */
    if (state != PAGE_RELEASED)
        return error;
    /* A fault that no release explains would repeat for ever. */
    if (!pm_own_mapping_at(page->address, mapping))
        return page->was_writable ? 0 : -ENOENT;
    return mapping->writable && mapping->executable ? 0 : -ENOENT;
}

int pm_adoption_release(struct adoption *adoption, uintptr_t address) {
    int saved_errno = errno;
    unsigned ticket = pool_read_begin(adoption->pages.pool);
    struct adopted_page *page = adopted_page_at(adoption, address);
    int error = page ? release(adoption, page, &(struct process_mapping){0}) : -ENOENT;
    pool_read_end(adoption->pages.pool, ticket);
    errno = saved_errno;
    return error;
}

void pm_adoption_check_loads(struct cache *cache) {
    struct adoption *adoption = &cache->adoption;
    struct process_mapping mapping = {0};
    BUFFER_EACH (const struct event, event, &cache->registry->events) {
        if (event->type != EVENT_LOAD)
            continue;
        uintptr_t first = align_down(event->symbol->start, (size_t)getpagesize());
        INDEX_EACH_IN (struct adopted_page *, page, &adoption->pages, first,
                       symbol_end(event->symbol) - 1)
            if (page->state == PAGE_ADOPTED &&
                (!is_in_place(page, &mapping) || changes_in(page).writes))
                release(adoption, page, &mapping);
    }
}

void pm_adoption_inherit(struct adoption *adoption) {
    adoption->image = NULL;
    /* A release that another thread had under way will never end in the child. */
    INDEX_EACH (struct adopted_page *, page, &adoption->pages) {
        if (page->state == PAGE_MOVING) {
            page->state = move_out(page) ? PAGE_ADOPTED : PAGE_RELEASED;
            adoption->has_releases = true;
        }
    }
}

void pm_adoption_destroy(struct adoption *adoption) {
    struct process_mapping mapping = {0};
    INDEX_EACH (struct adopted_page *, page, &adoption->pages)
        if (page->state == PAGE_ADOPTED)
            release(adoption, page, &mapping);
}
