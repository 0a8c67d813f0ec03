/* Text from other processes and their files, made safe to show. */
#pragma once

/* A copy for g_free, with control characters and invalid UTF-8 spelled \xNN, so that a name cannot
 * command a terminal, forge a line or break a report. */
char *printable(const char *bytes);
