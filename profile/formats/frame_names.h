/* The frames that a name stands for, whether the symbolizer found it or another tool printed it. */
#pragma once

#include "profile/formats/journal_reader.h"
#include "profile/model/profile.h"

#define KERNEL_FRAME_NAME "[kernel]"

/* For code that no symbol of the file covers: "[libc.so.6]", or "[vdso]" for that path. */
function_id add_unnamed_in_file(struct profile *profile, const char *path);

/* For a name from a journal. */
function_id add_published_function(struct profile *profile, const char *name, enum frame_kind kind);

/* For a name from a perf map or a jitdump. Fills in the functions of up to JOURNAL_FRAMES_MAX
 * frames, innermost first, and returns their count. */
size_t frames_of_published_name(struct profile *profile, const char *name, bool in_jvm,
                                struct frame *frames);
