#pragma once

#include <glib.h>

/* One line on standard error, which systemd takes to its journal. */
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
