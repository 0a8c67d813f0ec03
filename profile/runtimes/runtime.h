/* What we know of a runtime: how it names its code, how it is made to publish, and what it leaves
 * behind. Each is one file in this folder, and one entry in runtime.c. */
#pragma once

#include "profile/model/profile.h"
#include "profile/runtimes/attachment.h"
#include "profile/runtimes/frame_pointers.h"
#include "profile/runtimes/launch.h"
#include "profile/runtimes/names.h"
#include "profile/runtimes/temporary_files.h"

/* A recorded process, from one exec to the next. */
struct launched_process {
    pid_t pid;
    char name[16];
    pid_t inner_pid; /* in its own pid namespace, and so in its files' names */
    uint64_t samples;
    uint64_t generated_samples;  /* those in memory that holds no file */
    bool inherited_names;        /* it was forked from one that had published */
    bool registered_code;        /* with gdb */
    bool memory_forbidden;       /* so we cannot tell that */
    bool delays_recording;       /* which begins only when its attaches have returned */
    char *runtime_file;          /* the first that matched a runtime's `files`; or NULL */
    const struct launch *launch; /* NULL with -p */
    char **arguments;            /* NULL if it ended before we could look */
    char **environment;          /* likewise */
    const char *tmp_folder;      /* the way to its /tmp */
    const char *dump_folder;     /* and to the folder of its jitdump; NULL without one */
    const char *journal_folder;  /* and of its first journal; likewise */
    struct unnamed_processes *unnamed;
};

/* Where a name was found, by how likely that makes it to be generated code's. */
enum name_source {
    FROM_BINARY = -1, /* libjvm.so has C++ functions that are called "StubRoutines::..." */
    FROM_ANYWHERE,
    FROM_JIT_FILE, /* a jitdump or a perf map */
};

struct kind_rule {
    const char *pattern; /* for fnmatch; it begins with a plain character */
    enum frame_kind kind;
    enum name_source from; /* the least likely source that it applies to */
};

/* The hooks' notes go to the profile, and so into the closing summary. All but the name
 * and the files may be left out. */
struct runtime {
    const char *name; /* for --publish; NULL if we have no switch for it */

    /* The first match wins. A rule without a pattern ends them. */
    const struct kind_rule *kinds;

    /* If the symbol is named in its way, fills in what differs from a plain name. */
    bool (*parse_name)(const char *symbol, struct parsed_name *name);

    /* A process runs the runtime if it maps a file executable that matches these patterns. */
    const char *files;

    enum frame_pointers frame_pointers;
    const char *promising_files; /* in place of `files`, if only some versions promise that */
    /* Whether an option makes those FRAME_POINTERS_KEPT. Either list may be NULL. */
    bool (*keeps_frame_pointers)(char **arguments, char **environment);

    /* How long code may run before its name is written. A signal meanwhile can lose the name. */
    uint64_t names_late_ns;

    /* For any command, which may start the runtime later: turns publishing on. */
    void (*before_launch)(struct launch *launch);

    /* Makes a process publish, from outside: one that ran before -p, or that has just mapped one of
     * the files, with -p or under a command. It runs in a thread of its own, so it may wait. If it
     * returns true, `detach` is called once all names are read, even if the process has ended. */
    bool (*attach)(struct attachment *attachment);
    void (*detach)(struct attachment *attachment, struct temporary_files *files);
    /* Before that, and for each window: calls note_unnamed if the attach did not help. */
    void (*explain_attach)(const struct attachment *attachment);

    /* With -p, for note_unnamed, if a process publishes nothing. */
    const char *not_publishing;
    const char *switch_words; /* for process_has_word: it has followed that advice */
    bool jit_may_be_off;      /* then that is said only of one that ran generated code */
    /* In place of that, and under a command too, if ran_unpublished_code. It may give NULL. */
    const char *(*remedy)(const struct launched_process *process);

    /* For each launched process of the runtime, once it or the recording has ended: lists the files
     * that it wrote only for us. */
    void (*after_process)(const struct launched_process *process, struct temporary_files *files,
                          struct profile *profile);

    /* For a prepared launch, once all names are read or the recording has failed. */
    void (*clean_up)(const struct launch *launch);
};

extern const struct runtime runtime_dotnet, runtime_erlang, runtime_java, runtime_julia,
    runtime_luajit, runtime_node, runtime_php, runtime_python, runtime_qemu, runtime_ruby;
extern const struct runtime runtime_bun, runtime_deno, runtime_postgresql, runtime_pypy;

/* NULL ends them. */
extern const struct runtime *const runtimes[];

/* NULL, with an error that lists the names, if there is none. */
const struct runtime *runtime_by_name(const char *name, GError **error);

bool may_be_java_method(const char *name);

/* For a name of unknown origin, as our reports spell it. */
bool looks_like_java_method(const char *name);
bool looks_like_script_function(const char *name);

/* The text behind the last separator between start and end; without one, start. */
const char *behind_last(char separator, const char *start, const char *end);

/* Patterns are glob patterns, separated by spaces. */
bool file_name_matches(const char *path, const char *patterns);

/* Tells whether a program knows an option, without running it. */
bool file_has_text(const char *path, const char *text);

/* Whether the command's program has such a name and holds that text, as no script around it does.
 */
bool command_is(const struct launch *launch, const char *patterns, const char *text);

/* Whether the process still has what launch_add_to_variable put into the variable. */
bool process_has_our_addition(const struct launched_process *process, const char *variable);

/* Whether it got this word from launch_add_options. */
bool process_has_our_option(const struct launched_process *process, const char *option);

/* Whether a word that the user wrote matches: in the process's arguments, in its `variable`, or
 * among the assignments in the command. */
bool user_asked_for(const struct launched_process *process, const char *variable,
                    const char *patterns);

/* Whether one of its arguments, or an assignment in its environment, matches. */
bool process_has_word(const struct launched_process *process, const char *patterns);

bool wrote_perf_map(const struct launched_process *process);
/* In any file, its parent's too. */
bool process_published(const struct launched_process *process);
/* Whether it published nothing, though its JIT was on and mattered. */
bool ran_unpublished_code(const struct launched_process *process);

/* Whether it has enough samples for a note about it to be useful. */
bool process_matters(const struct launched_process *process);

/* Has the summary say "NAME (pid PID) went unnamed: ", and then this: why, and what would name it.
 * Processes with the same text share a note. */
void note_unnamed(const struct launched_process *process, const char *format, ...)
    G_GNUC_PRINTF(2, 3);
