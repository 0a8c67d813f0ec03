/* The client of .NET's diagnostics protocol. Each request has a connection of its own. */
#pragma once

#include <glib.h>
#include <limits.h>
#include <sys/types.h>

enum dotnet_reply {
    DOTNET_DONE,
    DOTNET_NO_SOCKET, /* the process does not listen, or not yet */
    DOTNET_NOT_SENT,
    DOTNET_REFUSED,
    DOTNET_NO_ANSWER, /* the request may still be carried out */
};

struct dotnet_info {
    unsigned major, minor, patch;
    char entry_file[NAME_MAX + 3]; /* a pattern; empty while it has no entry assembly */
};

/* Each sets an error unless it is done. */
enum dotnet_reply dotnet_ask_info(pid_t pid, struct dotnet_info *info, GError **error);
/* Has it write a jitdump and a perf map, which begin with the methods that it already has. */
enum dotnet_reply dotnet_enable_perf_map(pid_t pid, GError **error);
enum dotnet_reply dotnet_disable_perf_map(pid_t pid, GError **error);
