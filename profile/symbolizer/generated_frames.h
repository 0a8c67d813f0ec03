/* The frames that a published symbol stands for at an address. */
#pragma once

#include "profile/symbolizer/code_source.h"

const struct location *generated_frames(struct session *session,
                                        const struct recorded_process *process,
                                        const struct code_source *source,
                                        const struct code_symbol *symbol, uint64_t address);
