/* The code of one journal id: the table that ring events fill, and the journal that fills their
 * gaps.
 *
 * An event is applied if it is the next in sequence, and otherwise left to the journal. Until a
 * journal has come, and where none does, every event is applied as it is heard. */
#pragma once

#include "bpf/code_ring.h"
#include "profile/formats/code_reader.h"

struct feed {
    uint64_t id;
    struct code_table *table;
    struct code_reader *journal; /* NULL before it has come, and after it has ended */
    code_listener *listener;
    void *context;
    uint64_t applied;      /* the sequence number that the table stands at */
    uint64_t heard;        /* the highest from the ring */
    uint64_t read_through; /* the highest from the journal */
    int64_t clock_offset;  /* of the producer's time namespace */
    uint64_t first_time;
    uint64_t time;    /* of the latest event applied */
    uint32_t exec_id; /* 0 until a journal has come */
    unsigned image_count;
    bool whole;   /* no event has been skipped for good */
    bool behind;  /* the journal has to be read before events count again */
    bool doubted; /* the ring has lost events, which may be this feed's */
    bool lost_track;
    bool journal_ended;
    bool successor_asked;
};

/* Its table has no room until it is given a limit, and again after feed_offer_journal. */
struct feed *feed_new(uint64_t id, code_listener *listener, void *context);
void feed_free(struct feed *feed);

void feed_hear(struct feed *feed, const struct code_event_record *event);

/* Takes the descriptor, and uses it if it is the first journal or the successor of the last. */
void feed_offer_journal(struct feed *feed, int fd);

struct feed_needs {
    bool another_turn;
    bool successor; /* its journal was replaced */
    bool images;    /* there are new ones */
};

/* Reads a bounded part of the journal, and adds to `needs`. */
void feed_read(struct feed *feed, struct feed_needs *needs);

/* Says that the journal has been read, and that no other is coming: what is missing stays so. */
void feed_settle(struct feed *feed);

void feed_close_journal(struct feed *feed);

size_t feed_memory(const struct feed *feed);
bool feed_is_complete(const struct feed *feed);
