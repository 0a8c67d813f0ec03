#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stubscope/perfmap.h>

struct options {
    struct perfmap_options library;
    char *socket;            /* NULL for the default */
    GStrv attach;            /* NULL for none */
    double workload_seconds; /* 0 to serve */
    uint64_t keep_seconds;
    uint64_t user_memory_bytes;
    uint64_t ring_bytes;
    bool version;
};

/* The strings in `options` last as long as the process. */
bool options_parse(struct options *options, char **argv, GError **error);
