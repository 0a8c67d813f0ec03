/* How folded stacks spell a name, for their reader and their writer. A semicolon would end the
 * frame, so it is written \x3b, and a # that would begin a comment is \x23.
 * Where a name itself holds such an escape, its backslash is \x5c. */
#pragma once

#include <glib.h>

#include "profile/model/location.h"

void folded_name_append(GString *line, const char *name);
void folded_name_decode(char *name);

/* FlameGraph's suffix for the kind, such as "_[k]", or "". */
const char *folded_mark(enum frame_kind kind);
