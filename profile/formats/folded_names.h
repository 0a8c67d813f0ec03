/* How folded stacks spell a name, for their reader and their writer. A semicolon would end the
 * frame, so it is written \x3b, a # that would begin a comment is \x23, and the name "-" is \x2d.
 * Where a name itself holds such an escape, its backslash is \x5c. */
#pragma once

#include <glib.h>

#include "profile/model/location.h"

/* What bcc puts between user and kernel frames with -d, and for a stack that it could not store. */
#define BCC_KERNEL_DELIMITER "-"
#define BCC_MISSED_STACK "[Missed "

void folded_name_append(GString *line, const char *name);
void folded_name_decode(char *name);

/* FlameGraph's suffix for the kind, such as "_[k]", or "". */
const char *folded_mark(enum frame_kind kind);
