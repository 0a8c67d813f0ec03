/* What both ends of the control socket agree on. docs/reference/protocol.md has the messages. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/un.h>

#define PROTOCOL_VERSION 1
#define REQUEST_MAX_BYTES 32768
#define RESOLVE_MAX_ADDRESSES 256
#define SYSTEM_SOCKET "/run/stubscope/socket"

#define DAEMON_ERROR (g_quark_from_static_string("stubscope-daemon-error"))

enum daemon_error {
    DAEMON_ERROR_FAILED,
    DAEMON_ERROR_MALFORMED,
    DAEMON_ERROR_TOO_LARGE,
    DAEMON_ERROR_DENIED,
    DAEMON_ERROR_UNKNOWN_STUB,
    DAEMON_ERROR_UNKNOWN_PROCESS,
    DAEMON_ERROR_RING_OFF,
    DAEMON_ERROR_BUSY,
    DAEMON_ERROR_ABSENT, /* nobody listens; never sent */
};

const char *daemon_error_name(enum daemon_error code);
/* A name from a later version counts as DAEMON_ERROR_FAILED. */
enum daemon_error daemon_error_from_name(const char *name);

/* The option if given, else STUBSCOPE_SOCKET, else NULL. */
const char *chosen_socket(const char *option);
/* Where this user's daemon listens by default. For g_free. */
char *default_socket(void);
bool socket_address(const char *path, struct sockaddr_un *address, GError **error);

/* Hexadecimal, with or without 0x. */
bool parse_address(const char *text, uint64_t *address);
