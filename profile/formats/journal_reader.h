/* What a journal gives beyond names: its producer, probe points and inlining. */
#pragma once

#include "profile/formats/code_reader.h"

#define JOURNAL_IMAGES_MAX 16384
#define JOURNAL_SOURCE_MAX ((uint32_t)4 << 20) /* bytes of lines and inlining for one symbol */
#define INLINE_DEPTH_MAX 128
#define JOURNAL_FRAMES_MAX (INLINE_DEPTH_MAX + 1)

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

/* Asks the file, since its producer sets that flag in place. False for another format. */
bool journal_has_stopped(const struct code_reader *reader);

/* Says that the table has had the events up to this one from elsewhere, so that the reader passes
 * over them. Not while a snapshot is half read. */
void journal_skip_through(struct code_reader *reader, uint64_t sequence, uint64_t time);

/* False if the symbol is in no image. The strings last until the next read. */
bool journal_probe_point(const struct code_reader *reader, const struct code_symbol *symbol,
                         struct probe_point *point);

struct source_frame {
    const char *name;
    const char *file; /* NULL if unknown */
    uint32_t line;    /* 0 if unknown */
};

/* The functions at an address of a journal's symbol, and their count: the innermost that is inlined
 * there first, and the symbol itself last. */
size_t journal_frames_at(const struct code_symbol *symbol, uint64_t address,
                         struct source_frame frames[JOURNAL_FRAMES_MAX]);

/* The function of one of the symbol's inlined ranges; NULL behind the last. */
const char *journal_inlined_name(const struct code_symbol *symbol, uint32_t index);

/* All of the symbol's instructions, if the reader's present file has them. */
bool journal_read_code(const struct code_reader *reader, const struct code_symbol *symbol,
                       uint8_t *bytes);
