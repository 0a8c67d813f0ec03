/* The lines of a text input, with any kind of line ending. Byte-order marks, trailing spaces and
 * blank lines are dropped. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "profile/model/profile.h"

enum text_limit {
    MAX_LINE_BYTES = 16 << 20,
    MAX_STACK_DEPTH = 100000,
    MAX_CALL_PATHS = 5000000,
};

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

struct line {
    char *text; /* the reader's to change, until it takes the next line */
    uint64_t number;
    bool after_blank;
    bool is_comment; /* "# text", but not "#text", which may be a name */
    bool is_damaged; /* it had a zero byte, at which `text` ends */
};

typedef struct lines Lines;
struct lines *lines_new(FILE *stream, const char *name);
void lines_free(struct lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lines, lines_free)

const char *lines_name(const struct lines *lines);

/* NULL at the end, and after a failure. */
struct line *lines_next(struct lines *lines);

/* Peeks at one more line, which lines_next will return again. Only before its first call. */
const struct line *lines_look_ahead(struct lines *lines);

/* Counts a line that cannot be read. */
void lines_skip(struct lines *lines, uint64_t number);

/* Ends the input with a failure that names the current line. */
void lines_refuse(struct lines *lines, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Refuses the input if a stack is past the limit, and returns whether reading may go on. */
bool lines_check_depth(struct lines *lines, size_t depth);

/* profile_add_sample, which refuses the input once the profile is past a limit. */
void lines_add_sample(struct lines *lines, struct profile *profile, struct profile_sample sample);

/* Reports the failure, or else notes the skipped lines on the profile. */
bool lines_finish(struct lines *lines, struct profile *profile, GError **error);

/* The first character that is no space or tab. */
char *skip_blanks(const char *text);
