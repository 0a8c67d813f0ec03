/* Names generated code from whichever of a process's published files knows best. */
#pragma once

#include "profile/symbolizer/recorded_process.h"

const struct location *generated_locate(struct session *session, struct recorded_process *process,
                                        uint64_t address, uint64_t time);

/* The same from journals and jitdumps alone. NULL unless one of them gives a name. */
const struct location *generated_locate_timed(struct session *session,
                                              struct recorded_process *process, uint64_t address,
                                              uint64_t time);

/* As symbolizer_frameless, from the instructions in a jitdump. */
bool generated_frameless(struct session *session, struct recorded_process *process,
                         uint64_t address, uint64_t time, uint64_t *return_offset);
