/* A process's code as its own files give it, for the commands that work without the daemon. */
#pragma once

#include "profile/code/find.h"
#include "profile/code/lookup.h"

/* Reads the code, and warns of damaged files and of a process that has ended. */
struct process_code *read_process_code(pid_t pid, GError **error);

/* Arrays of struct code_symbol and of strings, which last until the code next changes. */
GPtrArray *live_symbols(struct process_code *code);
GPtrArray *names_of(const GPtrArray *symbols);

void notice_process_has_ended(pid_t pid);
