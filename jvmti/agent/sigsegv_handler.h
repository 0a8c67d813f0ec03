/* If the JVM writes to a page that was moved for probes, makes it writable and retries the write.
 */
#pragma once

#include <stdbool.h>

/* Chains to the JVM's handler, so call it after start-up. Later calls do nothing. */
bool sigsegv_handler_install(void);

/* Does nothing if a later handler chains to ours, which then only passes faults on. */
void sigsegv_handler_remove(void);
