/* The windows of a folder that are still to be pushed. The file .pushed there has a line for each
 * step: a window's name, and a mark for each of its requests. A name alone could not keep the
 * place, since a clock that is set back gives new windows earlier names. */
#pragma once

#include "profile/windows/folder.h"

#define ALL_DONE "done"

struct backlog {
    GArray *waiting; /* of struct window, the oldest last */
    char *folder;
    char *log_path;
    GHashTable *done; /* marks, by the window's name */
    guint log_lines;
    bool is_log_behind;
};

bool backlog_init(struct backlog *backlog, const char *folder, GError **error);
void backlog_clear(struct backlog *backlog);

/* Looks at the folder again. Returns how many windows were removed while they waited. */
guint backlog_refresh(struct backlog *backlog);

/* NULL if none waits. */
const struct window *backlog_oldest(const struct backlog *backlog);

/* Both are about the oldest window. Its marks are "" at first, and ALL_DONE takes it off. */
const char *backlog_marks(const struct backlog *backlog);
void backlog_set_marks(struct backlog *backlog, const char *marks);
