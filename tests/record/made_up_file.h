/* Builds a perf.data in its pipe form, record by record. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "profile/formats/perf_data/perf_file.h"

static inline void append_record(GByteArray *file, uint32_t type, uint16_t misc, const void *body,
                                 size_t size) {
    struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + size)};
    g_byte_array_append(file, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(file, body, (guint)size);
}

/* With one event, whose records other than samples end in their thread and time. */
static inline GByteArray *begin_file(uint64_t more_fields, uint64_t read_format) {
    const uint64_t header_size = 16;
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | more_fields,
        .read_format = read_format,
        .sample_id_all = true,
    };
    GByteArray *file = g_byte_array_new();
    g_byte_array_append(file, (const uint8_t *)"PERFILE2", 8);
    g_byte_array_append(file, (const uint8_t *)&header_size, sizeof header_size);
    append_record(file, TOOL_RECORD_ATTR, 0, &attr, sizeof attr);
    return file;
}

static inline int descriptor_with(const uint8_t *bytes, size_t size) {
    int fd = memfd_create("perf.data", MFD_CLOEXEC);
    if (write(fd, bytes, size) != (ssize_t)size)
        abort();
    return fd;
}
