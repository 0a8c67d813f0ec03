/* Unwind rules as a symbol's detail holds them: as in a journal's record, after the address. */
#pragma once

#include <glib.h>

#include "perfmap/base/cursor.h"
#include "perfmap/debug/unwind.h"

/* Adds nothing for rules that do not fit that form. */
void stored_rules_append(GByteArray *detail, const struct unwind_rules *rules);

/* False if the bytes hold none. The rules point into them. */
bool stored_rules_read(struct cursor bytes, struct unwind_rules *rules);
