#include "profile/runtimes/dotnet_ipc.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "perfmap/base/cursor.h"

#define MAGIC "DOTNET_IPC_V1"
#define ANSWER_SECONDS 10
#define PERF_MAP_AND_JITDUMP 1

/* The set of commands is in the low byte. */
enum command {
    PROCESS_INFO_2 = 0x0404,
    ENABLE_PERF_MAP = 0x0504,
    DISABLE_PERF_MAP = 0x0604,
    SERVER_OK = 0x00ff,
};

struct header {
    char magic[sizeof MAGIC];
    uint16_t size; /* with the header */
    uint16_t command;
    uint16_t reserved;
};

/* Its folder may be any, and hold the sockets of other containers' processes with the same pid. So
 * this takes the path of a socket that the process has open. */
static char *socket_path(pid_t pid) {
    g_auto(GStrv) open_files = process_open_files(pid);
    g_autofree char *table = process_read_live(pid, "net/unix", NULL);
    g_auto(GStrv) lines = g_strsplit(table ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        char inode[21];
        int path = 0;
        if (fnmatch("*/dotnet-diagnostic-*-socket", *line, 0) != 0 ||
            sscanf(*line, "%*s %*s %*s %*s %*s %*s %20s %n", inode, &path) != 1)
            continue;
        g_autofree char *link = g_strdup_printf("socket:[%s]", inode);
        if (g_strv_contains((const char *const *)open_files, link))
            return g_strdup(*line + path);
    }
    return NULL;
}

static int connect_to(pid_t pid, const char *path, GError **error) {
    int file = process_open_path(pid, path);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, descriptor_path(file).text, sizeof address.sun_path);
    int fd = file < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct timeval patience = {ANSWER_SECONDS, 0};
    struct ucred peer = {0};
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        TEMP_FAILURE_RETRY(connect(fd, (const struct sockaddr *)&address, sizeof address)) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        fail_with(error, ERROR_SYSTEM, "cannot connect to %s: %s", path, g_strerror(errno));
    else if (peer.pid != pid)
        fail_with(error, ERROR_SYSTEM, "another process listens on %s", path);
    if (peer.pid != pid)
        close_if_open(g_steal_fd(&fd));
    close_if_open(file);
    return fd;
}

static bool receive(int fd, void *bytes, size_t size) {
    for (ssize_t count; size > 0; bytes = (char *)bytes + count, size -= (size_t)count)
        if ((count = TEMP_FAILURE_RETRY(recv(fd, bytes, size, 0))) <= 0)
            return false;
    return true;
}

static enum dotnet_reply exchange(int fd, enum command command, GByteArray *answer) {
    struct {
        struct header header;
        uint32_t argument;
    } request = {{MAGIC, command == ENABLE_PERF_MAP ? sizeof request : sizeof request.header,
                  (uint16_t)command, 0},
                 PERF_MAP_AND_JITDUMP};
    if (send(fd, &request, request.header.size, MSG_NOSIGNAL) != request.header.size)
        return DOTNET_NO_ANSWER;
    struct header header;
    if (!receive(fd, &header, sizeof header) || memcmp(header.magic, MAGIC, sizeof MAGIC) != 0 ||
        header.size < sizeof header)
        return DOTNET_NO_ANSWER;
    g_byte_array_set_size(answer, header.size - (guint)sizeof header);
    if (!receive(fd, answer->data, answer->len))
        return DOTNET_NO_ANSWER;
    /* The other answers are an HRESULT. */
    struct cursor result = {answer->data, answer->len, false};
    return header.command == SERVER_OK && (command == PROCESS_INFO_2 || !cursor_u32(&result))
               ? DOTNET_DONE
               : DOTNET_REFUSED;
}

static enum dotnet_reply ask(pid_t pid, enum command command, GByteArray *answer, GError **error) {
    g_autofree char *path = socket_path(pid);
    if (!path) {
        fail_with(error, ERROR_SYSTEM, "it has no diagnostics socket that we can see");
        return DOTNET_NO_SOCKET;
    }
    int fd = connect_to(pid, path, error);
    if (fd < 0)
        return DOTNET_NOT_SENT;
    enum dotnet_reply reply = exchange(fd, command, answer);
    close(fd);
    if (reply != DOTNET_DONE)
        fail_with(error, ERROR_SYSTEM, "%s",
                  reply == DOTNET_REFUSED ? "its runtime does not know the request"
                                          : "it does not answer on its diagnostics socket");
    return reply;
}

/* A count of UTF-16 units, and those. */
static char *take_string(struct cursor *fields) {
    uint32_t count = cursor_u32(fields);
    const uint8_t *units = cursor_skip(fields, count, sizeof(gunichar2));
    return fields->overrun || !count
               ? NULL
               : g_utf16_to_utf8((const gunichar2 *)(const void *)units, count, NULL, NULL, NULL);
}

enum dotnet_reply dotnet_ask_info(pid_t pid, struct dotnet_info *info, GError **error) {
    g_autoptr(GByteArray) answer = g_byte_array_new();
    enum dotnet_reply reply = ask(pid, PROCESS_INFO_2, answer, error);
    struct cursor fields = {answer->data, reply == DOTNET_DONE ? answer->len : 0, false};
    cursor_skip(&fields, 3, sizeof(uint64_t)); /* the pid and a GUID */
    for (int i = 0; i < 3; i++)                /* the command, the system and the processor */
        g_free(take_string(&fields));
    g_autofree char *assembly = take_string(&fields), *version = take_string(&fields);
    *info = (struct dotnet_info){0};
    if (assembly && *assembly)
        g_snprintf(info->entry_file, sizeof info->entry_file, "*/%s.dll", assembly);
    unsigned *const parts[] = {&info->major, &info->minor, &info->patch};
    char *next = version;
    for (size_t i = 0; next && *next && i < G_N_ELEMENTS(parts); i++)
        *parts[i] = (unsigned)strtoul(next + (i > 0), &next, 10);
    return reply;
}

enum dotnet_reply dotnet_enable_perf_map(pid_t pid, GError **error) {
    g_autoptr(GByteArray) answer = g_byte_array_new();
    return ask(pid, ENABLE_PERF_MAP, answer, error);
}

enum dotnet_reply dotnet_disable_perf_map(pid_t pid, GError **error) {
    g_autoptr(GByteArray) answer = g_byte_array_new();
    return ask(pid, DISABLE_PERF_MAP, answer, error);
}
