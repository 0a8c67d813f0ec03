/* perf ignores the perf map for an adopted page, so its image must name all code on it. */
#include <errno.h>

#include "perfmap/cache/cache.h"

/* Bytes of one symbol that lie side by side both in memory and in an image. */
struct piece {
    uintptr_t start;
    struct extent copy;
};

/* Its image is NULL if [start, end) touches no page that has names. */
static struct piece first_piece(const struct adoption *adoption, uintptr_t start, uintptr_t end) {
    struct piece piece = {0};
    const struct adopted_page *first = adopted_page_at(adoption, start);
    INDEX_EACH_IN (const struct adopted_page *, page, &adoption->pages,
                   first ? first->address : start, end - 1) {
        if (!page->has_names || page->copy.image->inherited)
            continue;
        uintptr_t from = larger(start, page->address);
        size_t offset = page->copy.offset + (from - page->address);
        if (!piece.copy.image)
            piece = (struct piece){from, {page->copy.image, offset, 0}};
        else if (page->copy.image != piece.copy.image || from != piece.start + piece.copy.size ||
                 offset != piece.copy.offset + piece.copy.size)
            break;
        piece.copy.size += smaller(end, page->address + page->copy.size) - from;
    }
    return piece;
}

static void name_part(struct cache *cache, struct symbol *symbol, uintptr_t start, uintptr_t end) {
    for (struct piece piece;
         start < end && (piece = first_piece(&cache->adoption, start, end)).copy.image;
         start = piece.start + piece.copy.size) {
        struct image *image = piece.copy.image;
        bool takes_probes = piece.start == symbol->start &&
                            !(symbol->flags & PERFMAP_NO_ADOPTED_PROBE) &&
                            adopted_page_at(&cache->adoption, piece.start)->state == PAGE_ADOPTED;
        int error = takes_probes
                        ? pm_image_add_entry(image, symbol, piece.copy.offset, piece.copy.size)
                        : pm_image_add_label(image, symbol, piece.copy.offset, piece.copy.size);
        pm_image_publish_sizes(image);
        if (error)
            report(cache->context, error, image->file.path,
                   "perf and uprobes cannot find some new code in it");
    }
}

void pm_adoption_name(struct cache *cache, struct symbol *symbol) {
    name_part(cache, symbol, symbol->start, symbol_end(symbol));
}

void pm_adoption_name_range(struct cache *cache, uintptr_t start, uintptr_t end) {
    struct registry *registry = cache->registry;
    struct symbol *before = pm_registry_overlap(registry, start, start + 1);
    INDEX_EACH_IN (struct symbol *, symbol, &registry->symbols, before ? before->start : start,
                   end - 1) {
        name_part(cache, symbol, larger(start, symbol->start), smaller(end, symbol_end(symbol)));
        if (symbol->start >= start && symbol->traits & SYMBOL_PROBEABLE)
            pm_registry_note_probe(registry, symbol);
    }
}

/* These addresses can be published again, and ELF symbols have no times, so the old one must go. */
void pm_adoption_unname(struct cache *cache, const struct symbol *symbol) {
    uintptr_t start = symbol->start, end = symbol_end(symbol);
    for (struct piece piece;
         start < end && (piece = first_piece(&cache->adoption, start, end)).copy.image;
         start = piece.start + piece.copy.size) {
        Elf64_Sym *entries = image_symbols(piece.copy.image);
        for (size_t i = 1; i < image_symbol_count(piece.copy.image); i++)
            if (entries[i].st_value - piece.copy.offset < piece.copy.size)
                entries[i] = (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_WEAK, STT_NOTYPE)};
    }
}

void pm_adoption_record_releases(struct cache *cache) {
    cache->adoption.has_releases = false;
    if (atomic_exchange(&cache->adoption.was_written, false))
        pm_report_fault(cache->context,
                        (struct fault){0, -EACCES, "adopted code",
                                       "the process wrote to a page that was moved for probes",
                                       "the code on that page takes no more of them"});
    INDEX_EACH (struct adopted_page *, page, &cache->adoption.pages) {
        if (!page->has_names || page->state != PAGE_RELEASED)
            continue;
        page->has_names = false;
        INDEX_EACH_IN (struct symbol *, symbol, &cache->registry->symbols, page->address,
                       page->address + page->copy.size - 1) {
            if (symbol->traits & SYMBOL_PROBEABLE)
                pm_registry_note_probe(cache->registry, symbol);
            symbol->traits &= (uint8_t) ~(SYMBOL_PROBEABLE | SYMBOL_ALIASED);
        }
    }
}
