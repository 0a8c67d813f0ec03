#include "daemon/stubs/host.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/notice.h"
#include "daemon/privileges.h"
#include "daemon/protocol.h"
#include "daemon/publishing_options.h"

/* Checks the folder first, so that the log has one message and not one for each of its files. */
static void disable_unusable_folder(struct perfmap_options *options) {
    uint32_t in_folder = PERFMAP_SINK_JOURNAL | PERFMAP_SINK_JITDUMP;
    bool needed = options->sinks & in_folder || options->code_cache != PERFMAP_CACHE_ANONYMOUS;
    g_autofree char *inside = options->dir ? g_strconcat(options->dir, "/", NULL) : NULL;
    if (!needed || !inside || faccessat(AT_FDCWD, inside, W_OK | X_OK, AT_EACCESS) == 0)
        return;
    notice("cannot use the folder %s: %s; going on without a journal, a jitdump or an image",
           options->dir, g_strerror(errno));
    options->code_cache = PERFMAP_CACHE_ANONYMOUS;
    options->sinks = options->sinks & ~in_folder ? options->sinks & ~in_folder : PERFMAP_SINKS_NONE;
}

static struct stub_host *fail_to(GError **error, const char *what, const char *why) {
    g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_FAILED, "cannot %s: %s", what, why);
    return NULL;
}

struct stub_host *stub_host_open(const struct perfmap_options *options, GError **error) {
    if (!drop_capabilities())
        return fail_to(error, "drop capabilities", g_strerror(errno));
    struct perfmap_options settings = *options;
    disable_unusable_folder(&settings);

    g_autoptr(StubHost) host = g_new0(struct stub_host, 1);
    if (!open_generator(settings, &host->perfmap, &host->generator, error))
        return NULL;
    if (stubgen_generate_routines(host->generator, STUB_PHASE_ALL) < 0)
        return fail_to(error, "generate the stubs", stubgen_error_message(host->generator));
    return g_steal_pointer(&host);
}

void stub_host_close(struct stub_host *host) {
    g_clear_pointer(&host->worker, stub_worker_stop);
    if (host->generator)
        stubgen_close(host->generator);
    perfmap_close(host->perfmap);
    g_free(host);
}
