/*
 * Tells whether a forked child, or a child of that, still has this process's memory. The token is a
 * writable mapping, which a child keeps until it execs or exits, even if it closes every
 * descriptor.
 */
#pragma once

#include "perfmap/files/owned_file.h"

struct fork_token {
    struct owned_file file;
    void *mapping;
};

/* Without a token, which a sandbox may refuse, children are taken to live for ever. */
void pm_fork_token_make(struct fork_token *token);
bool pm_fork_token_is_shared(struct fork_token *token);
void pm_fork_token_drop(struct fork_token *token);
