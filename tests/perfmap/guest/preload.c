/* Makes libperfmap the second writer in another runtime: one symbol before its start, one at exit.
 */
#include <stdio.h>
#include <stubscope/perfmap.h>

static struct perfmap *map;

static void print_diagnostic(void *context, const struct perfmap_diagnostic *diagnostic) {
    (void)context;
    fprintf(stderr, "%s\n", diagnostic->message);
}

__attribute__((constructor)) static void at_start(void) {
    struct perfmap_options options = {.size = sizeof options, .diagnostic = print_diagnostic};
    if (perfmap_open(&options, &map) == 0)
        perfmap_publish(map, "ours_at_start", (void *)0x10000, 16);
}

__attribute__((destructor)) static void at_end(void) {
    perfmap_publish(map, "ours_at_exit", (void *)0x20000, 16);
    perfmap_close(map);
}
