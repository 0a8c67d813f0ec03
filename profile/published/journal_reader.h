/* What a code reader learns from a journal beyond names: its producer, probe points and inlining.
 */
#pragma once

#include <stubscope/journal.h>

#include "profile/published/code_reader.h"

#define JOURNAL_IMAGES_MAX 16384
#define JOURNAL_INLINING_MAX ((uint32_t)4 << 20) /* bytes for one symbol */
#define INLINE_DEPTH_MAX 128

enum journal_end {
    JOURNAL_OPEN,
    JOURNAL_CLOSED,
    JOURNAL_REPLACED, /* open its path again, and call journal_continue */
};

struct journal_image {
    uint64_t address; /* of file offset 0 */
    uint32_t number;
    char name[]; /* of a file in the journal's folder; checked to be an image's, without a slash */
};

struct probe_point {
    const struct journal_image *image;
    const char *symbol; /* in the image's symbol table */
    uint64_t offset;
};

bool journal_read_header(int fd, struct perfmap_journal_header *header, GError **error);

/* All zero before the first read. Its monotonic times are converted. */
const struct perfmap_journal_header *journal_header(const struct code_reader *reader);
enum journal_end journal_end(const struct code_reader *reader);
/* Asks the file, since its producer sets that flag in place. False for another format. */
bool journal_has_stopped(const struct code_reader *reader);

/* Takes over the descriptor of the file that replaced the journal. If events were missed, all code
 * is retired and loaded again from the new file's snapshot. False if it is the same
 * file again, which a caller would otherwise read for ever. */
bool journal_continue(struct code_reader *reader, int fd);

/* Says that the table has had the events up to this one from elsewhere, so that the reader passes
 * over them. Not while a snapshot is half read. */
void journal_skip_through(struct code_reader *reader, uint64_t sequence, uint64_t time);

/* Reads a parent's journal for its child, which was forked between the two times. */
void journal_stop_at_fork(struct code_reader *reader, uint64_t earliest, uint64_t latest);

/* The images (const struct journal_image *), in no order. Free the list with g_list_free. */
GList *journal_images(const struct code_reader *reader);

/* False if the symbol is in no image. The strings last until the next read. */
bool journal_probe_point(const struct code_reader *reader, const struct code_symbol *symbol,
                         struct probe_point *point);

/* The functions inlined at an address of a journal's symbol, outermost first, and their count. */
size_t journal_inlined_at(const struct code_symbol *symbol, uint64_t address,
                          const char *names[INLINE_DEPTH_MAX]);
