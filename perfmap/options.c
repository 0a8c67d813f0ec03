#include "perfmap/options.h"

#include <stdio.h>
#include <stdlib.h>

#include "perfmap/base/byte_size.h"
#include "perfmap/base/sized.h"
#include "perfmap/sinks/sink.h"

#define DEFAULT_DISK_LIMIT (256ULL << 20)
#define DEFAULT_CACHE_LIMIT (2ULL << 30)

int perfmap_parse_sinks(const char *list, uint32_t *sinks) {
    if (!list || !sinks)
        return -EINVAL;
    if (strcmp(list, "none") == 0) {
        *sinks = PERFMAP_SINKS_NONE;
        return 0;
    }
    uint32_t found = 0;
    do {
        size_t length = strcspn(list, ",");
        uint32_t sink = pm_sink_named(list, length);
        if (!sink)
            return -EINVAL;
        found |= sink;
        list += length;
    } while (*list++);
    *sinks = found;
    return 0;
}

int perfmap_parse_code_cache(const char *word, enum perfmap_code_cache *mode) {
    if (!word || !mode)
        return -EINVAL;
    if (strcmp(word, "image") == 0)
        *mode = PERFMAP_CACHE_IMAGE;
    else if (strcmp(word, "anonymous") == 0)
        *mode = PERFMAP_CACHE_ANONYMOUS;
    else
        return -EINVAL;
    return 0;
}

/* A set-user-id host must not write where its caller says. */
static const char *variable(const char *name) {
    const char *value = secure_getenv(name);
    return value && value[0] ? value : NULL;
}

static int refuse(const struct perfmap_options *options, const char *message) {
    if (options->diagnostic)
        options->diagnostic(options->diagnostic_context,
                            &(struct perfmap_diagnostic){0, -EINVAL, message});
    return -EINVAL;
}

static int read_environment(struct perfmap_options *options) {
    const char *value = options->sinks ? NULL : variable("STUBSCOPE_SINKS");
    if (value && perfmap_parse_sinks(value, &options->sinks) < 0)
        return refuse(options, "STUBSCOPE_SINKS must be none, or a list out of "
                               "journal,perfmap,jitdump,ring,gdb");
    value = options->code_cache ? NULL : variable("STUBSCOPE_CODE_CACHE");
    if (value && perfmap_parse_code_cache(value, &options->code_cache) < 0)
        return refuse(options, "STUBSCOPE_CODE_CACHE must be image or anonymous");
    value = options->disk_limit ? NULL : variable("STUBSCOPE_DISK_LIMIT");
    if (value && !parse_byte_size(value, &options->disk_limit))
        return refuse(options, "STUBSCOPE_DISK_LIMIT must be a number of bytes above 0, "
                               "such as 1048576, 512K, 64M or 2G");
    if (!options->dir)
        options->dir = variable("STUBSCOPE_DIR");
    return 0;
}

int pm_options_resolve(const struct perfmap_options *given, struct perfmap_options *out) {
    *out = (struct perfmap_options){0};
    if (given && read_sized(out, sizeof *out, &given->size) < 0)
        return -EINVAL;
    if (!pm_sinks_are_valid(out->sinks))
        return refuse(out, "the sinks option has an unknown bit");
    if ((unsigned)out->code_cache > PERFMAP_CACHE_ANONYMOUS)
        return refuse(out, "the code_cache option is neither image nor anonymous");
    if (out->dir && !out->dir[0])
        return refuse(out, "the dir option is empty");
    int error = read_environment(out);
    out->sinks = out->sinks ?: PERFMAP_SINKS_DEFAULT;
    out->code_cache = out->code_cache ?: PERFMAP_CACHE_IMAGE;
    out->disk_limit = out->disk_limit ?: DEFAULT_DISK_LIMIT;
    out->cache_limit = out->cache_limit ?: DEFAULT_CACHE_LIMIT;
    return error;
}
