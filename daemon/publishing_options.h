/* The options of a program that publishes code of its own: stubscoped and `stubscope exec`. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stubscope/perfmap.h>
#include <stubscope/stubgen.h>

struct publishing_options {
    char *sinks, *code_cache, *dir;
};

#define SINK_LIST "a list out of journal,perfmap,jitdump,ring,gdb, or none"
// clang-format off
#define PUBLISHING_OPTION_ENTRIES(given)                                                  \
    {"sinks", 0, 0, G_OPTION_ARG_STRING, &(given).sinks,                                  \
     "Where its code is published: " SINK_LIST, "LIST"},                                  \
    {"code-cache", 0, 0, G_OPTION_ARG_STRING, &(given).code_cache,                        \
     "Where its code lives: image (default) or anonymous", "MODE"},                       \
    {"dir", 0, 0, G_OPTION_ARG_FILENAME, &(given).dir,                                    \
     "Where its journal, jitdump and images go", "FOLDER"}
// clang-format on

/* Sets in `library` what an option gives, or else its STUBSCOPE_ variable. */
bool publishing_options_apply(const struct publishing_options *given,
                              struct perfmap_options *library, GError **error);

/* Says that `option` takes `expected`, and returns false. */
bool refuse_option(GError **error, const char *option, const char *value, const char *expected);

/* Opens libperfmap, whose faults become notices, and a generator on it. The caller closes what was
 * opened, also after a failure. */
bool open_generator(struct perfmap_options settings, struct perfmap **map,
                    struct stubgen **generator, GError **error);
