/* What `record` knows of a runtime. Each is one file in this folder, and one row in
 * runtime_tracker.c. */
#pragma once

#include "profile/model/profile.h"
#include "profile/runtimes/launch.h"
#include "profile/runtimes/temporary_files.h"

/* A process of the launched command's family, from one exec to the next. */
struct launched_process {
    pid_t pid;
    pid_t inner_pid; /* what it calls itself, and so its files */
    uint64_t samples;
    const struct launch *launch;
    char **arguments;        /* NULL if it ended before we could look */
    char **environment;      /* likewise */
    const char *tmp_folder;  /* the way to its /tmp */
    const char *dump_folder; /* and to the folder of its jitdump; NULL without one */
};

/* Any hook may be NULL. Notes go to the profile, and so into the closing summary. */
struct runtime {
    /* Whether a process that maps this file executable runs the runtime. */
    bool (*recognize)(const char *path);

    /* For any command, which may start the runtime later: turns publishing on. */
    void (*before_launch)(struct launch *launch, struct profile *profile);

    /* With -p, for each running process of the runtime. */
    void (*before_sampling)(pid_t pid, struct profile *profile);

    /* For each launched process of the runtime, once it or the recording has ended: lists the files
     * that it wrote only for us. */
    void (*after_process)(const struct launched_process *process, struct temporary_files *files,
                          struct profile *profile);

    /* For a prepared launch, once all names are read or the recording has failed. */
    void (*clean_up)(const struct launch *launch);
};

extern const struct runtime runtime_dotnet, runtime_erlang, runtime_java, runtime_node,
    runtime_python;

/* Patterns are glob patterns, separated by spaces. */
bool file_name_matches(const char *path, const char *patterns);

/* Whether the process still has what launch_add_to_variable put into the variable. */
bool process_has_our_addition(const struct launched_process *process, const char *variable);

/* Whether a word that the user wrote matches: in the process's arguments, in its `variable`, or
 * among the assignments in the command. */
bool user_asked_for(const struct launched_process *process, const char *variable,
                    const char *patterns);

bool wrote_perf_map(const struct launched_process *process);

/* Whether it ran for long enough that advice on it is worth a line. */
bool process_matters(const struct launched_process *process);

/* Adds the note if the running process has neither a jitdump nor a perf map. */
void note_unless_publishing(pid_t pid, struct profile *profile, const char *note);
