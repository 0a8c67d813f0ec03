/* Our own file descriptors, and their limit. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/resource.h>

void close_if_open(int fd);
/* Closes each of an array of int, and empties it. */
void close_all(GArray *fds);

/* To the hard limit. Returns the old one. */
struct rlimit raise_descriptor_limit(void);

enum hold_priority {
    HOLD_IF_ROOMY,    /* while half of the descriptors that we may have are free */
    HOLD_IF_POSSIBLE, /* while a quarter are */
};

/* Whether a descriptor may stay open for long. The kernel gives out the lowest free number. */
bool may_hold_descriptor(int fd, enum hold_priority priority);
/* Returns the descriptor if so; otherwise closes it and returns -1. */
int hold_descriptor(int fd, enum hold_priority priority);
