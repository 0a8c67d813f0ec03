#include "profile/sampling/perf_buffer.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool perf_buffer_map(struct perf_buffer *buffer, int event_fd, size_t size) {
    struct perf_event_mmap_page *control =
        mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, event_fd, 0);
    if (control != MAP_FAILED)
        *buffer = (struct perf_buffer){control, size};
    return control != MAP_FAILED;
}

void perf_buffer_unmap(struct perf_buffer *buffer) {
    if (buffer->control)
        munmap(buffer->control, (size_t)getpagesize() + buffer->size);
    buffer->control = NULL;
}

static size_t size_of(const uint8_t *record) {
    return ((const struct perf_event_header *)record)->size;
}

const uint8_t *perf_buffer_peek(const struct perf_buffer *buffer, uint8_t *joined) {
    uint64_t tail = buffer->control->data_tail;
    if (tail == __atomic_load_n(&buffer->control->data_head, __ATOMIC_ACQUIRE))
        return NULL;
    const uint8_t *data = (const uint8_t *)buffer->control + getpagesize();
    size_t start = tail & (buffer->size - 1), before_end = buffer->size - start;
    size_t size = size_of(data + start);
    if (size <= before_end)
        return data + start;
    memcpy(mempcpy(joined, data + start, before_end), data, size - before_end);
    return joined;
}

void perf_buffer_pop(struct perf_buffer *buffer, const uint8_t *record) {
    __atomic_store_n(&buffer->control->data_tail, buffer->control->data_tail + size_of(record),
                     __ATOMIC_RELEASE);
}
