/* The options of `record` that fill a struct push_options. */
#pragma once

#include "profile/push/pusher.h"

/* clang-format off */
#define OPTIONS_PUSH(push)                                                                   \
    {"push", 0, 0, G_OPTION_ARG_FILENAME, &(push).url,                                       \
     "With --every, send each window to this Pyroscope server", "URL"},                      \
    {"push-label", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(push).labels,                        \
     "Add a label to what is sent. May repeat", "NAME=VALUE"},                               \
    {"push-tenant", 0, 0, G_OPTION_ARG_FILENAME, &(push).tenant,                             \
     "The tenant to send as", "ID"},                                                         \
    {"push-credentials", 0, 0, G_OPTION_ARG_FILENAME, &(push).credentials_file,              \
     "Log in with the USER:PASSWORD or the token in this file", "FILE"},                     \
    {"push-ca", 0, 0, G_OPTION_ARG_FILENAME, &(push).ca_file,                                \
     "Trust only these certificates, and not the system's", "FILE"}
/* clang-format on */

static inline bool push_options_lack_url(const struct push_options *push) {
    return !push->url && (push->labels || push->tenant || push->credentials_file || push->ca_file);
}
