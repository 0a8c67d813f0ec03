/* An image's file and its two views. */
#include "perfmap/cache/image.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SECTION_ALIGNMENT = 256 << 10
};

/* New images go below this. Otherwise the kernel would reuse an unmapped image's addresses, and
 * a perf map cannot tell the two apart. */
static uintptr_t lowest_address;

static void lay_out(struct image *image, bool is_file, size_t code_capacity, size_t scale) {
    static const uint8_t sixteenths[GROWING_SECTIONS] = {
        [SECTION_EH_FRAME_HDR] = 2, [SECTION_EH_FRAME] = 8,   [SECTION_SYMTAB] = 8,
        [SECTION_STRTAB] = 16,      [SECTION_DEBUG_INFO] = 4, [SECTION_DEBUG_LINE] = 8,
    };
    size_t offset = is_file ? SECTION_ALIGNMENT : 0;
    image->next_free = offset;
    for (size_t i = SECTION_TEXT; i < (is_file ? GROWING_SECTIONS : SECTION_TEXT + 1); i++) {
        size_t capacity =
            i == SECTION_TEXT ? code_capacity : scale / 16 * sixteenths[i] + IMAGE_TABLE_SPARE;
        image->areas[i] = (struct area){offset, capacity, 0, is_file ? 0 : capacity};
        offset += align_up(capacity, SECTION_ALIGNMENT);
    }
    image->size = offset;
}

static int make_file(struct image *image, const char *path) {
    if (image->size > file_size_limit())
        return -EFBIG;
    int error = pm_file_draft(&image->file, path, O_RDWR);
    if (error)
        return error;
    pm_file_mark_used(&image->file);
    pm_file_disable_copy_on_write(&image->file);
    error = ftruncate(image->file.fd, (off_t)image->size) < 0 ? -errno : 0;
    return pm_file_end_draft(&image->file, error ? error : pm_image_write_headers(image));
}

/* Uprobes reach only a private mapping. */
static bool map_file(struct image *image) {
    return mmap(image->code, image->areas[SECTION_SYMTAB].offset, PROT_READ | PROT_EXEC,
                MAP_PRIVATE | MAP_FIXED, image->file.fd, 0) != MAP_FAILED &&
           mmap(image->writable, image->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                image->file.fd, 0) != MAP_FAILED;
}

/* Mapped executable from the start, since hardened services may not add that permission later. */
static bool map_anonymous(struct image *image) {
    return mmap(image->code, image->size, PROT_READ | PROT_EXEC,
                MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != MAP_FAILED &&
           mremap(image->code, 0, image->size, MREMAP_MAYMOVE | MREMAP_FIXED, image->writable) !=
               MAP_FAILED &&
           mprotect(image->writable, image->size, PROT_READ | PROT_WRITE) == 0;
}

static size_t mapped_size(const struct image *image) {
    return 2 * image->size;
}

/* If the hinted address is occupied, the kernel picks the highest gap, perhaps an old image's. */
static uint8_t *map_below_earlier_images(size_t size) {
    for (size_t step = size;; step *= 2) {
        void *hint = lowest_address > step + UINT32_MAX ? (void *)(lowest_address - step) : NULL;
        uint8_t *room =
            mmap(hint, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (!hint || room == MAP_FAILED || (uintptr_t)room + size <= lowest_address)
            return room;
        munmap(room, size);
    }
}

static int map_views(struct image *image) {
    uint8_t *both = map_below_earlier_images(mapped_size(image));
    if (both == MAP_FAILED)
        return -errno;
    lowest_address = (uintptr_t)both;
    /* perf's unwinder takes a file's lowest mapping for its base. */
    image->code = both;
    image->writable = both + image->size;
    return (image_is_file(image) ? map_file(image) : map_anonymous(image)) ? 0 : -errno;
}

int pm_image_new(const char *path, size_t code_capacity, size_t scale, uint64_t *cache_disk_bytes,
                 struct image **out) {
    struct image *image = calloc(1, sizeof *image);
    if (!image)
        return -ENOMEM;
    image->page_size = (size_t)getpagesize();
    image->cache_disk_bytes = cache_disk_bytes;
    image->is_private = path != NULL;
    lay_out(image, path != NULL, align_up(code_capacity, image->page_size), scale);
    const struct area *text = &image->areas[SECTION_TEXT];
    image->page_holds =
        calloc((text->offset + text->capacity) / image->page_size, sizeof(uint16_t));
    int error = !image->page_holds ? -ENOMEM : path ? make_file(image, path) : 0;
    if (!error && (error = map_views(image)) && path)
        unlink(path);
    if (error)
        pm_image_free(image);
    else
        *out = image;
    return error;
}

void pm_image_unmap(struct image *image) {
    if (image->stays_readable && image->code)
        (void)!mmap(image->code, mapped_size(image), PROT_READ,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    else if (image->code)
        munmap(image->code, mapped_size(image));
    pm_file_close_fd(&image->file);
    pm_name_set_free(&image->names);
    free(image->page_holds);
    image->code = image->writable = NULL;
    image->page_holds = NULL;
}

void pm_image_free(struct image *image) {
    pm_image_unmap(image);
    pm_file_close(&image->file);
    image_set_disk_bytes(image, 0);
    free(image);
}
