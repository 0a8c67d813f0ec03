#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Gives up every capability, for good. Call it before starting a thread. Sets errno on failure. */
bool drop_capabilities(void);

/* From now on, files are opened with this user's rights and no others. The real and saved ids stay
 * ours, so that the user cannot stop or trace us. */
bool act_as_user(uid_t user, gid_t group);
