/* The text of the source lines that a profile names. */
#pragma once

#include "profile/model/profile.h"

typedef struct source_files SourceFiles;

/* The profile must outlive it. Files are found and read when first asked for. */
struct source_files *source_files_new(const struct profile *profile);
void source_files_free(struct source_files *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceFiles, source_files_free)

/* The line of one of the location's frames, printable and with its indentation, for g_free; or
 * NULL. */
char *source_files_line(struct source_files *files, const struct location *location,
                        const struct frame *frame);

/* Whether the frame's file is newer than the code that ran. Its text is then withheld, unless the
 * user's source path led to it. */
bool source_files_changed(struct source_files *files, const struct location *location,
                          const struct frame *frame);
