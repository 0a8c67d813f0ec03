/* What every subcommand shares: its description, argument parsing and failure messages. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/notice.h"

/* `record` alone returns other values: its command's. */
enum exit_status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
};

struct command {
    const char *name;
    const char *operands; /* for the usage line, such as "ADDRESS..." */
    const char *summary;
    int min_operands;
    int max_operands;
    /* Options end at the first operand, so that later ones may begin with a dash. */
    bool operands_end_options;
    const GOptionEntry *options; /* NULL for none */
    enum exit_status (*run)(int count, char **operands);
};

#define ANY_NUMBER G_MAXINT

/* Options that mean the same everywhere. A command lists those that it takes. */
struct common_options {
    gboolean json;
    pid_t pid;               /* 0 without -p */
    char *socket;            /* NULL without --socket */
    double duration_seconds; /* 0 without --duration */
};
extern struct common_options common_options;

gboolean store_pid_option(const char *option, const char *value, gpointer unused, GError **error);
gboolean store_duration_option(const char *option, const char *value, gpointer unused,
                               GError **error);

#define OPTION_JSON \
    { "json", 0, 0, G_OPTION_ARG_NONE, &common_options.json, "Print one JSON object a line", NULL }
#define OPTION_PID(help) \
    { "pid", 'p', 0, G_OPTION_ARG_CALLBACK, (gpointer)store_pid_option, (help), "PID" }
#define OPTION_DURATION(help)                                                               \
    {                                                                                       \
        "duration", 'd', 0, G_OPTION_ARG_CALLBACK, (gpointer)store_duration_option, (help), \
            "SECONDS"                                                                       \
    }
#define OPTION_SOCKET                                                  \
    {                                                                  \
        "socket", 0, 0, G_OPTION_ARG_FILENAME, &common_options.socket, \
            "The daemon's control socket", "PATH"                      \
    }

/* Parses argv, whose first word is the command's name, and runs the command. */
enum exit_status command_run(const struct command *command, int argc, char **argv);

bool parse_pid(const char *text, pid_t *pid, GError **error);

/* Each prints a notice. */
enum exit_status fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
enum exit_status fail_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);
