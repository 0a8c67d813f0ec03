/* The summary's notes on processes whose generated code went unnamed: one for each remedy. */
#pragma once

#include "profile/model/profile.h"

struct unnamed_processes *unnamed_processes_new(void);
/* Writes the notes, and frees the list. */
void unnamed_processes_finish(struct unnamed_processes *list, struct profile *profile);

void unnamed_processes_add(struct unnamed_processes *list, const char *name, pid_t pid,
                           uint64_t samples, const char *remedy);
/* Gives the notes so far, and begins afresh. */
void unnamed_processes_describe(struct unnamed_processes *list, struct profile *profile);
