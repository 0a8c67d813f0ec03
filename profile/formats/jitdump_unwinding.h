/* Finds the unwind rules of a jitdump's loads in the record that came before them. */
#pragma once

#include "profile/formats/jitdump_records.h"

struct jitdump_unwinding;

/* NULL if the record holds only a header, as most of V8's do, or is damaged or too large. */
struct jitdump_unwinding *jitdump_unwinding_read(struct file_window *window,
                                                 const struct jitdump_record *record);
void jitdump_unwinding_free(struct jitdump_unwinding *unwinding);
bool jitdump_unwinding_is_empty(const struct jitdump_unwinding *unwinding);

/* Appends the load's stored rules, if any. Returns whether later loads may have theirs here too. */
bool jitdump_unwinding_take(const struct jitdump_unwinding *unwinding,
                            const struct jitdump_load *load, GByteArray *detail);
