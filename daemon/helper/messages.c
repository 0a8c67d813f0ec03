#include "daemon/helper/messages.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control_buffer {
    struct cmsghdr alignment;
    char bytes[CMSG_SPACE(sizeof(int) * CODE_RING_MAPS)];
};

bool message_send(int socket, const void *message, size_t size, const struct descriptors *passed) {
    union control_buffer control = {0};
    struct iovec data = {(void *)message, size};
    struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
    if (passed && passed->count) {
        size_t fds_size = passed->count * sizeof(int);
        header.msg_control = &control;
        header.msg_controllen = CMSG_SPACE(fds_size);
        struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
        *rights = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(fds_size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), passed->fds, fds_size);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL)) == (ssize_t)size;
}

bool message_receive(int socket, void *message, size_t size, struct descriptors *passed) {
    union control_buffer control;
    struct iovec data = {message, size};
    struct msghdr header = {
        .msg_iov = &data,
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = CMSG_LEN(sizeof passed->fds),
    };
    ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
    const struct cmsghdr *rights = received < 0 ? NULL : CMSG_FIRSTHDR(&header);
    passed->count = 0;
    if (rights && rights->cmsg_type == SCM_RIGHTS) {
        passed->count = (unsigned)((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        memcpy(passed->fds, CMSG_DATA(rights), passed->count * sizeof(int));
    }
    if (received == (ssize_t)size && !(header.msg_flags & MSG_TRUNC))
        return true;
    descriptors_close(passed);
    return false;
}

void descriptors_close(struct descriptors *descriptors) {
    while (descriptors->count)
        close(descriptors->fds[--descriptors->count]);
}

void send_report(int socket, const struct helper_report *report, int fd) {
    message_send(socket, report, sizeof *report, &(struct descriptors){fd >= 0, {fd}});
}

bool same_producer(const struct producer_identity *a, const struct producer_identity *b) {
    return a->pid == b->pid && a->start_ticks == b->start_ticks &&
           a->start_stack == b->start_stack &&
           (!a->exec_count || !b->exec_count || a->exec_count == b->exec_count);
}
