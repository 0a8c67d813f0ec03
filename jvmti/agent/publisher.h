/* The agent's one handle on libperfmap. */
#pragma once

#include <stubscope/perfmap.h>

#include "jvmti/agent/options.h"
#include "jvmti/agent/vm_structs.h"

/* A later call adds its sinks. False if no name would go anywhere; the cause has been said. */
bool publisher_open(const struct agent_options *options);
struct perfmap *publisher_map(void);

/* One cause, such as an unwritable folder, makes several things fail, and is told once. */
bool publisher_error_is_news(int error);

/* Whether a live symbol has exactly this range and this name. */
bool is_published(struct span code, const char *name);

/* Dates the symbols back, and publishes them. */
void publish(struct perfmap_symbol *symbols, size_t count);
void retire(const void *code);
