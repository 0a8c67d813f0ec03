/* A command about to be started, and what was added to make its runtimes publish their code. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Turns a variable on. A script that sets it for its own ends writes "1", and keeps its files. */
#define OUR_ONE "01"

typedef struct launch {
    char **arguments;
    char **environment;
    char **as_typed;       /* the arguments before any runtime added its own */
    GHashTable *additions; /* by variable: the text that we put in front of the user's */
    char **published;      /* the names of the runtimes that --publish gave; or NULL */
    pid_t pid;             /* once it is started */
    bool outlived;         /* a descendant still runs at the end of the recording */
} Launch;

/* With this process's environment. */
struct launch *launch_new(char **command, char **published);
void launch_free(struct launch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launch, launch_free)

/* Whether --publish allows the switches of the runtime that can change how a program behaves. */
bool launch_publishes(const struct launch *launch, const char *runtime);

/* Whether the working folder is /tmp, where most runtimes put their names. */
bool working_folder_is_tmp(void);

/* Whether a runtime that can write its names nowhere else may do so. */
bool launch_may_write_to_tmp(const struct launch *launch, const char *runtime);
#define NOT_IN_TMP                                                                        \
    "its names would appear in /tmp, the working folder; work elsewhere, or give record " \
    "--publish "

/* NULL if unset or empty. */
const char *launch_variable(const struct launch *launch, const char *variable);

/* Puts the text in front of what the user has in the variable, so that theirs has the last word. */
void launch_add_to_variable(struct launch *launch, const char *variable, const char *text);

/* The same for a list of folders, which colons separate. */
void launch_add_to_path(struct launch *launch, const char *variable, const char *folder);

/* Puts the options, separated by spaces, right behind the program's name. */
void launch_add_options(struct launch *launch, const char *options);
