#include "profile/sampling/perf_buffer.h"

#include <stdint.h>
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

void perf_buffer_drain(struct perf_buffer *buffer, GByteArray *records) {
    const uint8_t *data = (const uint8_t *)buffer->control + getpagesize();
    uint64_t head = __atomic_load_n(&buffer->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = buffer->control->data_tail;
    size_t start = tail & (buffer->size - 1);
    size_t before_end = MIN(head - tail, buffer->size - start);
    g_byte_array_append(records, data + start, (guint)before_end);
    g_byte_array_append(records, data, (guint)(head - tail - before_end));
    __atomic_store_n(&buffer->control->data_tail, head, __ATOMIC_RELEASE);
}
