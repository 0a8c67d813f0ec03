/* The frames that a published symbol stands for at an address. */
#pragma once

#include "profile/symbolizer/code_source.h"

const struct location *generated_frames(struct session *session,
                                        const struct recorded_process *process,
                                        const struct code_source *source,
                                        const struct code_symbol *symbol, uint64_t address);

/* For names from a jitdump or a perf map, which give no kind. */
enum frame_kind foreign_kind(const char *name, bool is_jvm);
