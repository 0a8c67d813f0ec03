/* The paths of journals, jitdumps and perf maps. perfmap/files/file_name.h defines their names. */
#pragma once

#include "perfmap/files/file_name.h"

/* As pm_file_name_parse, and knows JavaScriptCore's jit-THREAD-PID.dump for a jitdump. */
struct file_name mapped_file_name(const char *path);

/* 0 unless the path names a finished file of that kind. */
pid_t pid_in_path(const char *path, enum file_kind kind);

/* Each returns a path for g_free. */
char *file_path(const char *folder, struct file_name name);
/* The path that a mapped file keeps: without " (deleted)", or the suffix of one of our drafts. */
char *lasting_path(const char *mapped);
/* Where libperfmap writes for this user: `chosen`, or else STUBSCOPE_DIR, or else the default. */
char *published_folder(const char *chosen, bool *is_default);
