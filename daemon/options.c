#include "daemon/options.h"

#include "base/text.h"
#include "daemon/publishing_options.h"
#include "perfmap/base/byte_size.h"

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)
#define YEAR_SECONDS ((uint64_t)365 * 24 * 3600)

static struct {
    struct publishing_options publishing;
    char *cache_limit, *socket, *workload, *keep, *memory, *ring;
    GStrv attach;
    gboolean version;
} given;

static const GOptionEntry entries[] = {
    {"socket", 0, 0, G_OPTION_ARG_FILENAME, &given.socket, "The control socket", "PATH"},
    {"workload", 0, 0, G_OPTION_ARG_STRING, &given.workload,
     "Do not serve: run a mix of the stubs this long, and exit", "SECONDS"},
    PUBLISHING_OPTION_ENTRIES(given.publishing),
    {"cache-limit", 0, 0, G_OPTION_ARG_STRING, &given.cache_limit,
     "The most code that it generates (default 64M)", "SIZE"},
    {"attach", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.attach,
     "Also track processes that run this file's copy of libperfmap; may be repeated", "FILE"},
    {"keep", 0, 0, G_OPTION_ARG_STRING, &given.keep,
     "How long retired code and ended processes are remembered (default 3600)", "SECONDS"},
    {"user-memory", 0, 0, G_OPTION_ARG_STRING, &given.memory,
     "The most memory for the tables of one user's processes (default 512M)", "SIZE"},
    {"ring-size", 0, 0, G_OPTION_ARG_STRING, &given.ring, "The size of the eBPF ring (default 4M)",
     "SIZE"},
    {"version", 0, 0, G_OPTION_ARG_NONE, &given.version, "Print the version", NULL},
    G_OPTION_ENTRY_NULL,
};

/* Leaves the default where `text` is NULL. */
static bool parse_size(const char *option, const char *text, uint64_t least, uint64_t most,
                       uint64_t *bytes, GError **error) {
    if (!text || (parse_byte_size(text, bytes) && *bytes >= least && *bytes <= most))
        return true;
    g_autofree char *expected = g_strdup_printf(
        "a size from %" G_GUINT64_FORMAT "K to %" G_GUINT64_FORMAT "G", least / KIB, most / GIB);
    return refuse_option(error, option, text, expected);
}

static bool parse_times(struct options *options, GError **error) {
    if (given.keep &&
        !g_ascii_string_to_unsigned(given.keep, 10, 1, YEAR_SECONDS, &options->keep_seconds, NULL))
        return refuse_option(error, "--keep", given.keep, "whole seconds, from 1 to a year's");
    double *seconds = &options->workload_seconds;
    if (given.workload &&
        (!parse_seconds(given.workload, seconds) || *seconds == 0 || *seconds > YEAR_SECONDS))
        return refuse_option(error, "--workload", given.workload, "a positive number of seconds");
    return true;
}

bool options_parse(struct options *options, char **argv, GError **error) {
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(
        context, "Generates stubs and publishes them, and keeps track of the code that other "
                 "processes publish.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) rest = g_strdupv(argv);
    if (!g_option_context_parse_strv(context, &rest, error))
        return false;
    if (g_strv_length(rest) > 1) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "unexpected argument '%s'",
                    rest[1]);
        return false;
    }
    *options = (struct options){
        .library = {.size = sizeof options->library,
                    .sinks = PERFMAP_SINKS_DEFAULT,
                    .cache_limit = 64 * MIB},
        .socket = given.socket,
        .attach = given.attach,
        .keep_seconds = 3600,
        .user_memory_bytes = 512 * MIB,
        .ring_bytes = 4 * MIB,
        .version = given.version,
    };
    return publishing_options_apply(&given.publishing, &options->library, error) &&
           parse_size("--cache-limit", given.cache_limit, 4 * KIB, 2 * GIB,
                      &options->library.cache_limit, error) &&
           parse_times(options, error) &&
           parse_size("--user-memory", given.memory, MIB, 1024 * GIB, &options->user_memory_bytes,
                      error) &&
           parse_size("--ring-size", given.ring, 64 * KIB, GIB, &options->ring_bytes, error);
}
