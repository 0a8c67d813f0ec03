/* An agent for JVMs of any user, when ours lies in a private folder such as /root. */
#pragma once

/* The path of a copy that everyone can load, for the caller to remove. NULL if everyone can load
 * the agent itself, or if no copy could be made. */
char *jvm_agent_copy_if_private(void);
