/*
 * Publishes in batches, from a thread of its own: a write for each function would cost more than
 * all else that the agent does. What takes the place of a published name goes out at once, so that
 * a process that is killed may lack its latest names, but leaves no wrong ones.
 */
#pragma once

#include "v8/agent/source.h"

/* Call it once, before the rest. They may then be called from any thread. */
void publisher_start(struct perfmap *handle);

/* Each takes the name and the source, and frees them. */
void publisher_add_function(struct perfmap_function function, struct source source);
void publisher_add_symbol(struct perfmap_symbol symbol, struct source source);

/* V8 also moves code that it has not reported yet, which may lie where dead code of another size
 * did. So these do nothing unless the size agrees. */
void publisher_move_function(uintptr_t from, uintptr_t to, size_t size);
void publisher_move_symbol(const void *from, const void *to, size_t size);

bool publisher_has_symbol(const void *code, size_t size);
/* False if no function has that first id. */
bool publisher_function_name(uintptr_t id, char *name, size_t name_size);
void publisher_describe(const struct perfmap_interpreter *range);
