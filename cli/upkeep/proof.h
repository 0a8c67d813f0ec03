/* Perf maps and jitdumps have names that any program may use. Journals prove which are ours. */
#pragma once

#include "cli/upkeep/found.h"
#include "profile/published/code_reader.h"

/* True if the journals (struct found *) are of the file's owner and time, and know all its code. */
bool journals_vouch_for(const GPtrArray *journals, const struct found *file,
                        enum code_format format);
