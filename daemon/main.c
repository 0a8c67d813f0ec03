#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/notice.h"
#include "base/out_of_memory.h"
#include "daemon/options.h"
#include "daemon/service.h"
#include "daemon/stubs/workload.h"

#define EXIT_USAGE 2

int main(G_GNUC_UNUSED int argc, char **argv) {
    handle_out_of_memory("stubscoped");
    setlocale(LC_CTYPE, "");
    g_set_prgname("stubscoped");
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    struct options options;
    g_autoptr(GError) error = NULL;
    if (!options_parse(&options, argv, &error)) {
        notice("%s (see 'stubscoped --help')", error->message);
        return EXIT_USAGE;
    }
    if (options.version) {
        puts("stubscoped " STUBSCOPE_VERSION);
        return EXIT_SUCCESS;
    }
    if (options.workload_seconds > 0
            ? run_workload(&options.library, options.workload_seconds, &error)
            : run_service(&options, &error))
        return EXIT_SUCCESS;
    notice("%s", error->message);
    return EXIT_FAILURE;
}
