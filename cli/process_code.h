/* A process's code as its own files give it, for the commands that work without the daemon. */
#pragma once

#include "profile/code/find.h"
#include "profile/code/lookup.h"

/* Reads the code, and tells the user of whatever limits it. */
struct process_code *read_process_code(pid_t pid, GError **error);

void notice_process_has_ended(pid_t pid);
