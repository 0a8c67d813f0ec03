/* The lines of a text input, without what must change nothing: a byte-order mark, the kind of line
 * end, trailing spaces, blank lines and comments. */
#pragma once

#include <stdio.h>

#include "profile/stacks/profile.h"

enum text_limit {
    MAX_LINE_BYTES = 16 << 20,
    MAX_STACK_DEPTH = 100000,
    MAX_CALL_PATHS = 5000000,
};

/* Stands for a line with a zero byte in it. It is valid in no format. */
#define DAMAGED_LINE "\t<damaged>"

struct line {
    char *text; /* the reader's to change, until it takes the next line */
    size_t length;
    uint64_t number;
    bool after_blank;
    bool maybe_comment; /* "#word": only the format can tell it from a name */
};

typedef struct lines Lines;
struct lines *lines_new(FILE *stream, const char *name);
void lines_free(struct lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lines, lines_free)

const char *lines_name(const struct lines *lines);

/* NULL at the end, and after a failure. */
struct line *lines_next(struct lines *lines);

/* Like lines_next, but only before it, and lines_next gives these lines again. */
const struct line *lines_look_ahead(struct lines *lines);

/* Counts a line that cannot be read. */
void lines_skip(struct lines *lines, uint64_t number);

/* Ends the input with a failure that names the current line. */
void lines_refuse(struct lines *lines, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Each refuses the input once it is past a limit, and returns whether it may go on. */
bool lines_check_depth(struct lines *lines, size_t depth);
bool lines_check_size(struct lines *lines, const struct profile *profile);

/* Reports the failure, or else notes the skipped lines on the profile. */
bool lines_finish(struct lines *lines, struct profile *profile, GError **error);

/* The first character that is no space or tab. */
char *skip_blanks(const char *text);
