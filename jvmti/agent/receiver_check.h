/* A compiled instance method begins with a check of its receiver's class, which most calls jump
 * over. The agent publishes those bytes as an inlined range of this name. */
#pragma once

#define RECEIVER_CHECK_NAME "receiver_check"
#define RECEIVER_CHECK_MAX 256 /* bytes */
