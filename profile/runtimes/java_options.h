/* All the options that a JVM may take: from its arguments, its variables, and the files that those
 * name. The program's own arguments are among them, so a match may be false, but none is missed. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct java_options {
    GString *text;
    bool incomplete; /* a file could not be read */
} JavaOptions;

/* Files are found from the root and the working folder of the process; with a pid of 0, none
 * is read. The lists may be NULL. */
struct java_options *java_options_read(pid_t pid, char **arguments, char **environment);
void java_options_free(struct java_options *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JavaOptions, java_options_free)

bool java_options_have(const struct java_options *options, const char *part);

/* The option, if any, with which the JVM saves its state for later runs. An agent would get into
 * that, or stop it. */
const char *java_options_saving_state(const struct java_options *options);

/* Whether they load our agent. */
bool java_options_have_agent(const struct java_options *options);
