/* The agent's one handle on libperfmap. */
#pragma once

#include <stubscope/perfmap.h>

#include "jvmti/agent/options.h"
#include "jvmti/agent/vm_structs.h"

/* A later call adds its sinks. False if no sink could be opened; the cause has been logged. */
bool publisher_open(const struct agent_options *options);
struct perfmap *publisher_map(void);

/* Retires all code, and removes the files. */
void publisher_close(void);

/* One cause, such as an unwritable folder, makes several things fail, and is logged once. */
bool publisher_is_new_error(int error);

/* Whether a live symbol has exactly this range and this name. */
bool is_published(struct span code, const char *name);

/* Backdates the symbols, and publishes them. */
void publish(struct perfmap_symbol *symbols, size_t count);
void retire(const void *code);
