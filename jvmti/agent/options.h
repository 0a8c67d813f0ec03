/* The text after -agentpath:AGENT=, such as "probes,sinks=journal+perfmap,dir=/run/jit". */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct agent_options {
    bool probes;
    bool temporary;          /* for a recording or a trace */
    bool detach;             /* with `temporary`, only if all loads were so */
    uint32_t sinks;          /* 0 if not given */
    char dir[PATH_MAX];      /* "" if not given */
    char messages[PATH_MAX]; /* likewise */
    char methods[PATH_MAX];  /* likewise; the socket of a client that traces methods */
    char refused[PATH_MAX];  /* the option that parsing stopped at */
};

/* `text` may be NULL. Two commas stand for one within a value. */
bool options_parse(const char *text, struct agent_options *options);
