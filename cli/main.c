#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "base/out_of_memory.h"
#include "cli/command.h"
#include "command_list.h"

#define DECLARE(name) extern const struct command command_##name;
COMMANDS(DECLARE)

#define ADDRESS_OF(name) &command_##name,
static const struct command *const commands[] = {COMMANDS(ADDRESS_OF) NULL};

static void print_help(FILE *stream) {
    fputs("Usage: stubscope COMMAND [OPTION...] [ARGUMENT...]\n\nCommands:\n", stream);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(stream, "  %-9s %s\n", (*command)->name, (*command)->summary);
    fputs("\n'stubscope COMMAND --help' lists a command's options.\n", stream);
}

static enum exit_status dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    const char *name = argv[1];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        print_help(stdout);
        return STATUS_OK;
    }
    if (strcmp(name, "--version") == 0) {
        puts("stubscope " STUBSCOPE_VERSION);
        return STATUS_OK;
    }
    for (const struct command *const *command = commands; *command; command++)
        if (strcmp(name, (*command)->name) == 0)
            return command_run(*command, argc - 1, argv + 1);
    g_set_prgname("stubscope");
    return fail_usage("unknown command '%s'", name);
}

int main(int argc, char **argv) {
    handle_out_of_memory("stubscope");
    /* Names are UTF-8 whatever the user's locale, and numbers keep their decimal point. */
    setlocale(LC_CTYPE, "C.UTF-8");
    enum exit_status status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail("cannot write to standard output: %s", g_strerror(errno));
    return status;
}
