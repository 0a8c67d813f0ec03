/* Perf maps and jitdumps have names that any program may use. Journals prove which are ours. */
#pragma once

#include "cli/upkeep/folder.h"
#include "profile/formats/code_reader.h"

/* True if the journals (struct leftover *) have the file's owner, were being written
 * when it was, and hold the address and size of each entry in it. */
bool journals_prove(const GPtrArray *journals, const struct leftover *file,
                    enum code_format format);
