/* Disk space for an image's sections. */
#include <errno.h>
#include <fcntl.h>

#include "perfmap/cache/image.h"

int pm_image_grow_section(struct image *image, enum section section, size_t size) {
    struct area *area = &image->areas[section];
    if (size > area->capacity)
        return -EFBIG;
    size_t step = image_step(image);
    while (step > larger(image->page_size, area->allocated))
        step /= 2;
    size_t allocated = smaller(align_up(align_up(size, step), image->page_size), area->capacity);
    int error = pm_file_check(&image->file, NULL)
                    ?: pm_file_check_space(&image->file, allocated - area->allocated);
    if (error)
        return error;
    /* Only for speed: the write would claim its blocks one by one. */
    off_t offset = (off_t)(area->offset + area->allocated);
    fallocate(image->file.fd, FALLOC_FL_KEEP_SIZE, offset, (off_t)(allocated - area->allocated));
    error = pm_file_write_zeros(&image->file, allocated - area->allocated, offset);
    if (error)
        return error;
    image_set_disk_bytes(image, image->disk_bytes + allocated - area->allocated);
    area->allocated = allocated;
    return 0;
}

bool pm_image_tables_are_full(const struct image *image) {
    bool full = false;
    for (size_t i = SECTION_TEXT + 1; image_is_file(image) && i < GROWING_SECTIONS; i++)
        full |= image->areas[i].size + IMAGE_TABLE_SPARE > image->areas[i].capacity;
    return full;
}
