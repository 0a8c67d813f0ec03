/* Fills a code source from ring events, and from its journal where events are missing.
 *
 * An event is applied if it is the next in sequence, and otherwise left to the journal. While no
 * journal is open, every event is applied as it arrives. The source's reader keeps the sequence
 * number and the time that the table has reached. */
#pragma once

#include "bpf/code_ring.h"
#include "profile/code/process_code.h"

struct event_stream {
    uint64_t id; /* of the journal, and so of one opening of the library */
    struct code_source *source;
    uint64_t ring_sequence;    /* the highest from the ring */
    uint64_t journal_sequence; /* the highest from the journal */
    uint64_t first_time;
    bool has_gaps;      /* an event has been skipped for good */
    bool behind;        /* the journal has to be read before events count again */
    bool ring_overflow; /* the ring has lost events, which may be this stream's */
    bool names_dropped; /* because missed events may have reused their addresses */
    bool successor_requested;
};

/* Adds a source to the code, and removes it again. */
struct event_stream *event_stream_new(struct process_code *code, uint64_t id, int64_t clock_offset);
void event_stream_free(struct event_stream *stream);

void event_stream_apply(struct event_stream *stream, const struct code_event_record *event);

/* Takes the descriptor, and uses it if it is the first journal or the successor of the last. */
void event_stream_offer_journal(struct event_stream *stream, int fd);

static inline bool event_stream_has_journal(const struct event_stream *stream) {
    return stream->source->reader->window.fd >= 0;
}

struct stream_needs {
    bool more_reading;
    bool successor; /* its journal was replaced */
    bool images;    /* there are new ones */
};

/* Reads a bounded part of the journal, and adds to `needs`. */
void event_stream_read(struct event_stream *stream, struct stream_needs *needs);

/* Call it when the journal has been read and no other is coming. If events are still missing, it
 * retires all code. */
void event_stream_settle(struct event_stream *stream);

/* The bytes that it takes, without its table. */
size_t event_stream_memory(const struct event_stream *stream);
