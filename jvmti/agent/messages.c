#include "jvmti/agent/messages.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static _Thread_local int redirected = -1;
static atomic_bool is_muted;

void log_message(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    if (redirected >= 0)
        dprintf(redirected, "%s\n", text);
    else if (!is_muted)
        dprintf(STDERR_FILENO, MESSAGE_PREFIX "%s\n", text);
    free(text);
}

bool messages_redirect(const char *path) {
    redirected = open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return redirected >= 0;
}

void messages_restore(void) {
    if (redirected >= 0)
        close(redirected);
    redirected = -1;
}

void messages_mute(bool mute) {
    is_muted = mute;
}
