/* Sites by process, pc and time, in a fixed amount of memory. */
#pragma once

#include "profile/unwind/site.h"

struct site_cache *site_cache_new(void);
void site_cache_free(struct site_cache *cache);

/* Has each site checked against the process's tables at its next use; those of native files
 * only after a removal from the process table. */
void site_cache_refresh(struct site_cache *cache, bool after_removal);
/* Call it between stacks: it may free the rows of all sites. */
void site_cache_trim(struct site_cache *cache);

struct site site_cache_get(struct site_cache *cache, struct moment moment, uint64_t pc,
                           bool interrupted);
