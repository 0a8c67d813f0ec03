/* Reading a profile from text: what `perf script`, bpftrace or bcc prints, or folded stacks. */
#pragma once

#include <stdio.h>

#include "profile/model/profile.h"

/* Fills a new profile; the first lines tell the format. `name` is for messages. `event` picks one
 * of perf's events or of bpftrace's maps, and NULL the first. Lines that cannot be read become a
 * note. Text without any sample is a failure. */
bool text_read(FILE *stream, const char *name, const char *event, struct profile *profile,
               GError **error);
