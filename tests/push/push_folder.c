/* push_folder OPTION... FOLDER: the pusher without a recorder, so that tests choose the windows.
 * Each line of input is "wake" or "status", and the end of the input ends it. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/push_options.h"

int main(int count, char **arguments) {
    static struct push_options options;
    const GOptionEntry entries[] = {OPTIONS_PUSH(options), G_OPTION_ENTRY_NULL};
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(Pusher) pusher = g_option_context_parse(context, &count, &arguments, &error)
                                   ? pusher_new(&options, arguments[1], &error)
                                   : NULL;
    if (!pusher) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        if (strcmp(line, "wake\n") == 0)
            pusher_wake(pusher);
        struct push_status status = pusher_status(pusher);
        printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n", status.backlog, status.sent,
               status.dropped, status.problem);
        fflush(stdout);
    }
    return 0;
}
