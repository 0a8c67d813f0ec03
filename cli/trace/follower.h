/* Keeps a table of a running process's code up to date from its files. */
#pragma once

#include "cli/process_code.h"

struct follower {
    struct process_code code;
    uint64_t next_search_ns; /* when it looks for new files again */
    uint64_t read_ns;        /* all that was in the files at this time has been heard */
};

/* The listener hears nothing before the first read. Clear the follower even after a failure. */
bool follower_open(struct follower *follower, pid_t pid, code_listener *listener, void *context,
                   GError **error);
void follower_clear(struct follower *follower);

/* Fails once the files no longer vouch for the names. */
bool follower_read(struct follower *follower, GError **error);
