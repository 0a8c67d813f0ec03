/* Gives a profile its compiled versions: those that samples name, and every compilation. */
#pragma once

#include "profile/model/profile.h"
#include "profile/process/process_table.h"

struct versions;

struct versions *versions_new(struct profile *profile);
void versions_free(struct versions *versions);

version_id versions_add_generated(struct versions *versions, const struct code_source *source,
                                  const struct code_symbol *symbol, function_id function,
                                  bool in_jvm);
/* `extent` is in the file. */
version_id versions_add_native(struct versions *versions, const struct binary *binary,
                               struct span extent, function_id function);

/* Adds the compilations since the profile's start, and says when known versions were retired. With
 * `retired_only`, it passes over the live code of running processes. */
void versions_add_compilations(struct versions *versions, const struct process_table *processes,
                               bool retired_only);

/* True once for a version, unless there is no room for its code. */
bool versions_ask_for_code(struct versions *versions, version_id id);

/* Counts a sample. True once for a version with code, when it is hot enough that all its
 * instructions should have locations. */
bool versions_turns_hot(struct versions *versions, version_id id);

/* What find_steps_back says of an offset in its code; 0 without code. */
unsigned versions_step_back(struct versions *versions, version_id id, uint64_t offset);

/* When the profile has all its samples: keeps the code of the hottest versions only. */
void versions_finish(struct versions *versions);
