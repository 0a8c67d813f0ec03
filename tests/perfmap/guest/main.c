#include "tests/perfmap/guest/guest.h"

struct perfmap *map;

static const struct {
    const char *name;
    void (*run)(void);
} modes[] = {
    {"chain", run_chain},         {"framed-chain", run_chain_with_frame_pointers},
    {"reuse", run_reuse},         {"forked", run_forked},
    {"adopted", run_adopted},     {"killed", run_killed},
    {"backtrace", run_backtrace}, {"debugged", run_debugged},
    {"names", run_names},         {"events", run_events},
    {"silent", run_silent},       {"filling", run_filling},
    {"storm", run_storm},         {"capped", run_capped},
    {"for-tools", run_for_tools},
};

void wait_for_scenario(void) {
    puts("ready");
    while (getchar() > '\n') {
    }
}

void print_probe_point(const void *entry) {
    struct perfmap_probe_point point;
    must(perfmap_probe_point(map, entry, &point));
    printf("uprobe:%s:\"%s\"\n", point.image, point.symbol);
}

static void print_diagnostic(void *context, const struct perfmap_diagnostic *diagnostic) {
    fprintf(context, "%s\n", diagnostic->message);
}

int main(int argc, char **argv) {
    setlinebuf(stdout);
    struct perfmap_options options = {
        .size = sizeof options, .diagnostic = print_diagnostic, .diagnostic_context = stderr};
    for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            must(perfmap_open(&options, &map));
            modes[i].run();
            perfmap_close(map);
            return 0;
        }
    }
    return 2;
}
