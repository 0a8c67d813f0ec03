/* Messages for the user, on standard error. For the daemon, systemd takes that to its journal. */
#pragma once

#include <glib.h>

/* handle_out_of_memory sets it. */
extern const char *program_name;

/* One printable line, behind the program's name. */
void notice(const char *format, ...) G_GNUC_PRINTF(1, 2);
void vnotice(const char *format, va_list arguments) G_GNUC_PRINTF(1, 0);
