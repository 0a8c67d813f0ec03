#include "daemon/publishing_options.h"

#include <errno.h>

#include "base/error.h"
#include "base/notice.h"

bool refuse_option(GError **error, const char *option, const char *value, const char *expected) {
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "%s takes %s, not '%s'", option,
                expected, value);
    return false;
}

static const char *option_or_variable(const char *option, const char *variable) {
    const char *value = g_getenv(variable);
    return option || !value || !*value ? option : value;
}

bool publishing_options_apply(const struct publishing_options *given,
                              struct perfmap_options *library, GError **error) {
    const char *sinks = option_or_variable(given->sinks, "STUBSCOPE_SINKS");
    if (sinks && perfmap_parse_sinks(sinks, &library->sinks) < 0)
        return refuse_option(error, given->sinks ? "--sinks" : "STUBSCOPE_SINKS", sinks, SINK_LIST);
    const char *mode = option_or_variable(given->code_cache, "STUBSCOPE_CODE_CACHE");
    if (mode && perfmap_parse_code_cache(mode, &library->code_cache) < 0)
        return refuse_option(error, given->code_cache ? "--code-cache" : "STUBSCOPE_CODE_CACHE",
                             mode, "image or anonymous");
    library->dir = option_or_variable(given->dir, "STUBSCOPE_DIR");
    return true;
}

static void log_diagnostic(G_GNUC_UNUSED void *context,
                           const struct perfmap_diagnostic *diagnostic) {
    notice("%s", diagnostic->message);
}

bool open_generator(struct perfmap_options settings, struct perfmap **map,
                    struct stubgen **generator, GError **error) {
    settings.diagnostic = log_diagnostic;
    int result = perfmap_open(&settings, map);
    if (result < 0)
        return fail_with(error, ERROR_SYSTEM, "cannot publish code: %s", g_strerror(-result));
    result = stubgen_open(*map, NULL, generator);
    return result == 0 ||
           fail_with(error, ERROR_SYSTEM, "cannot open the stub generator: %s",
                     result == -EINVAL
                         ? "STUBSCOPE_CPU_MASK names an unknown feature; correct or unset it"
                         : g_strerror(-result));
}
