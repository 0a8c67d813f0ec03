#include "profile/formats/perf_data/record_stream.h"

#include <zstd.h>

#include "profile/sampling/events.h"

/* Several of the largest records, and still within the processor's cache. */
#define BUFFER_SIZE ((size_t)256 << 10)
#define SAMPLE_HEAD_SIZE ((size_t)128)

#define DAMAGED "a damaged record hides all behind it"
#define CUT_SHORT "the last record is cut short"

struct buffer {
    size_t start;
    size_t end;
    uint8_t bytes[BUFFER_SIZE];
};

struct record_stream {
    struct perf_input *input;
    uint64_t place;
    uint64_t next_place; /* that of the first byte in `stored` */
    uint64_t end;
    struct buffer stored;
    bool skims;
    bool has_skimmed; /* the last record, so that the next is likely large too */

    /* All compressed records are one zstd stream, so a record may begin in one and end in a later
     * one, with plain records between them. */
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed; /* lies in `stored` */
    bool zstd_has_more;
    struct buffer unpacked;
};

struct record_stream *record_stream_new(struct perf_input *input, uint64_t start, uint64_t end,
                                        bool skims) {
    struct record_stream *stream = g_new0(struct record_stream, 1);
    stream->input = input;
    stream->place = stream->next_place = start;
    stream->end = end;
    stream->skims = skims;
    return stream;
}

void record_stream_free(struct record_stream *stream) {
    ZSTD_freeDStream(stream->zstd);
    g_free(stream);
}

uint64_t record_stream_place(const struct record_stream *stream) {
    return stream->place;
}

static void move_to_front(struct buffer *buffer) {
    buffer->end -= buffer->start;
    memmove(buffer->bytes, buffer->bytes + buffer->start, buffer->end);
    buffer->start = 0;
}

/* NULL unless the buffer has all of it. */
static const uint8_t *take_record(struct buffer *buffer, struct perf_event_header *header,
                                  const char **problem) {
    const uint8_t *bytes = buffer->bytes + buffer->start;
    if (buffer->end - buffer->start < sizeof *header)
        return NULL;
    memcpy(header, bytes, sizeof *header);
    if (header->size < sizeof *header || header->type == 0 || header->type >= TOOL_RECORD_LIMIT)
        *problem = DAMAGED;
    if (*problem || buffer->end - buffer->start < header->size)
        return NULL;
    buffer->start += header->size;
    return bytes;
}

static const uint8_t *next_unpacked(struct record_stream *stream, const char **problem) {
    struct buffer *buffer = &stream->unpacked;
    struct perf_event_header header;
    const uint8_t *bytes;
    while (!(bytes = take_record(buffer, &header, problem)) && !*problem && stream->zstd_has_more) {
        move_to_front(buffer);
        ZSTD_outBuffer out = {buffer->bytes, BUFFER_SIZE, buffer->end};
        if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &stream->packed)))
            *problem = "a compressed record is damaged, and hides all behind it";
        buffer->end = out.pos;
        stream->zstd_has_more = stream->packed.pos < stream->packed.size || out.pos == out.size;
    }
    return bytes;
}

static bool read_more(struct record_stream *stream) {
    struct buffer *buffer = &stream->stored;
    move_to_front(buffer);
    uint64_t offset = stream->next_place + buffer->end;
    size_t wanted = stream->has_skimmed ? SAMPLE_HEAD_SIZE : BUFFER_SIZE - buffer->end;
    stream->has_skimmed = false;
    size_t count = perf_input_read(stream->input, offset, buffer->bytes + buffer->end,
                                   MIN(wanted, stream->end - offset));
    buffer->end += count;
    return count > 0;
}

/* If the buffer ends within a large sample, has the rest of that count as read. */
static bool skim(struct record_stream *stream, const struct perf_event_header *header) {
    struct buffer *buffer = &stream->stored;
    if (!stream->skims || buffer->end - buffer->start < SAMPLE_HEAD_SIZE ||
        header->type != PERF_RECORD_SAMPLE || header->size <= SKIMMED_ABOVE ||
        header->size > stream->end - stream->place)
        return false;
    move_to_front(buffer);
    buffer->end = header->size;
    return stream->has_skimmed = true;
}

/* Some of perf's own records have more bytes behind them than their size says. */
static uint64_t payload_size(const uint8_t *bytes) {
    struct perf_event_header header;
    struct cursor body = record_body(bytes, &header);
    if (header.type == TOOL_RECORD_TRACING_DATA)
        return cursor_u32(&body);
    return header.type == TOOL_RECORD_AUXTRACE ? cursor_u64(&body) : 0;
}

static const uint8_t *next_stored(struct record_stream *stream, struct perf_event_header *header,
                                  const char **problem) {
    struct buffer *buffer = &stream->stored;
    stream->place = stream->next_place;
    const uint8_t *bytes;
    while (!(bytes = take_record(buffer, header, problem)) && !*problem &&
           (skim(stream, header) || read_more(stream)))
        continue;
    uint64_t payload = bytes ? payload_size(bytes) : 0;
    if (!bytes || payload > stream->end - stream->place - header->size) {
        if (!*problem &&
            (stream->place < stream->end || stream->unpacked.start < stream->unpacked.end))
            *problem = CUT_SHORT;
        return NULL;
    }
    stream->next_place += header->size + payload;
    buffer->start += MIN(payload, buffer->end - buffer->start);
    return bytes;
}

/* The second kind is padded to whole words, and so begins with the size of its data. */
static bool begin_unpacking(struct record_stream *stream, const uint8_t *bytes) {
    struct perf_event_header header;
    struct cursor body = record_body(bytes, &header);
    uint64_t size = header.type == TOOL_RECORD_COMPRESSED2 ? cursor_u64(&body) : body.left;
    stream->packed = (ZSTD_inBuffer){cursor_skip(&body, size, 1), size, 0};
    stream->zstd = stream->zstd ?: ZSTD_createDStream();
    stream->zstd_has_more = size > 0;
    return !body.overrun;
}

const uint8_t *record_stream_next(struct record_stream *stream, const char **problem) {
    *problem = NULL;
    for (;;) {
        const uint8_t *bytes = next_unpacked(stream, problem);
        if (bytes || *problem)
            return bytes;
        struct perf_event_header header;
        bytes = next_stored(stream, &header, problem);
        if (!bytes ||
            (header.type != TOOL_RECORD_COMPRESSED && header.type != TOOL_RECORD_COMPRESSED2))
            return bytes;
        if (!begin_unpacking(stream, bytes)) {
            *problem = DAMAGED;
            return NULL;
        }
    }
}
