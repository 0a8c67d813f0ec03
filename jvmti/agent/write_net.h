/* If the JVM writes to a moved page after all, the page is given back and the write goes through.
 */
#pragma once

#include <stdbool.h>

/* Goes in front of the JVM's SIGSEGV handler, so call it after start-up. It may be repeated. */
bool write_net_install(void);
