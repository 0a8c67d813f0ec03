/* Reads a process's published files as they grow, and as new ones replace them. */
#pragma once

#include "profile/code/process_code.h"

/* Reads a source up to now, if it needs reading. */
void code_source_read(struct code_source *source);

/* Has each source read again before a lookup next uses it. */
void process_code_refresh(struct process_code *code);

/* For a running process: opens the files that have appeared, and goes on to those that have
 * replaced others. Call it often, since a replaced file that we hold defeats its writer's disk
 * limit. Returns whether any table may have changed. */
bool process_code_follow_files(struct process_code *code);

enum update_scope {
    UPDATE_KNOWN_FILES,
    UPDATE_AND_SEARCH, /* also looks in /proc for an exec and for new files, which takes longer */
};

/* For code from process_code_open: reads what process_code_next lists, and tells the listener of
 * each change. Fails if one of those files is damaged. */
bool process_code_update(struct process_code *code, enum update_scope scope, GError **error);

/* A journal that a fault has stopped, so that its names no longer hold; or NULL. */
const struct code_source *process_code_stopped_journal(const struct process_code *code);

/* Appends a message, for g_free, on each kind of damage in the files that were read. */
void process_code_list_damage(const struct process_code *code, GPtrArray *messages);
