#include "daemon/protocol.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const char *const error_names[] = {
    [DAEMON_ERROR_FAILED] = "failed",
    [DAEMON_ERROR_MALFORMED] = "malformed",
    [DAEMON_ERROR_TOO_LARGE] = "too_large",
    [DAEMON_ERROR_DENIED] = "denied",
    [DAEMON_ERROR_UNKNOWN_STUB] = "unknown_stub",
    [DAEMON_ERROR_UNKNOWN_PROCESS] = "unknown_process",
    [DAEMON_ERROR_RING_OFF] = "ring_off",
    [DAEMON_ERROR_BUSY] = "busy",
    [DAEMON_ERROR_ABSENT] = "absent",
};

const char *daemon_error_name(enum daemon_error code) {
    return error_names[code];
}

enum daemon_error daemon_error_from_name(const char *name) {
    for (size_t code = 0; code < G_N_ELEMENTS(error_names); code++)
        if (g_strcmp0(name, error_names[code]) == 0)
            return (enum daemon_error)code;
    return DAEMON_ERROR_FAILED;
}

const char *chosen_socket(const char *option) {
    const char *path = option ? option : g_getenv("STUBSCOPE_SOCKET");
    return path && *path ? path : NULL;
}

char *default_socket(void) {
    if (geteuid() == 0)
        return g_strdup(SYSTEM_SOCKET);
    return g_build_filename(g_get_user_runtime_dir(), "stubscope", "socket", NULL);
}

bool socket_address(const char *path, struct sockaddr_un *address, GError **error) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (g_strlcpy(address->sun_path, path, sizeof address->sun_path) < sizeof address->sun_path)
        return true;
    g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_FAILED,
                "the socket's path is longer than %zu bytes: %s", sizeof address->sun_path - 1,
                path);
    return false;
}

bool parse_address(const char *text, uint64_t *address) {
    if (g_ascii_strncasecmp(text, "0x", 2) == 0)
        text += 2;
    return g_ascii_string_to_unsigned(text, 16, 0, G_MAXUINT64, address, NULL);
}
