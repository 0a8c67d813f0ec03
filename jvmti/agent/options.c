#include "jvmti/agent/options.h"

#include <string.h>
#include <stubscope/perfmap.h>

/* Copies one option and advances past it. False if it is too long. */
static bool next_option(const char **text, char option[PATH_MAX]) {
    const char *next = *text;
    size_t length = 0;
    while (*next && (next[0] != ',' || next[1] == ',') && length < PATH_MAX - 1) {
        option[length++] = *next;
        next += *next == ',' ? 2 : 1;
    }
    option[length] = '\0';
    *text = next + (*next == ',');
    return length < PATH_MAX - 1;
}

static bool copy_value(const char *option, const char *prefix, char value[PATH_MAX]) {
    size_t length = strlen(prefix);
    if (strncmp(option, prefix, length) != 0 || !option[length])
        return false;
    strcpy(value, option + length);
    return true;
}

static bool apply(const char *option, struct agent_options *options) {
    bool *flag = strcmp(option, "probes") == 0      ? &options->probes
                 : strcmp(option, "temporary") == 0 ? &options->temporary
                 : strcmp(option, "detach") == 0    ? &options->detach
                                                    : NULL;
    if (flag)
        return *flag = true;
    char sinks[PATH_MAX];
    if (copy_value(option, "sinks=", sinks)) {
        for (char *plus; (plus = strchr(sinks, '+'));)
            *plus = ',';
        return perfmap_parse_sinks(sinks, &options->sinks) == 0;
    }
    return copy_value(option, "dir=", options->dir) ||
           copy_value(option, "methods=", options->methods) ||
           copy_value(option, "messages=", options->messages);
}

bool options_parse(const char *text, struct agent_options *options) {
    memset(options, 0, sizeof *options);
    while (text && *text)
        if (!next_option(&text, options->refused) || !apply(options->refused, options))
            return false;
    return true;
}
