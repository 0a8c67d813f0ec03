/* Programs print their JVM's arguments, or pass them on to another JVM. */
#pragma once

/* Takes the argument that loaded the agent with these options out of what RuntimeMXBean lists. Call
 * it from Agent_OnLoad, after vm_structs_open. */
void input_arguments_hide_agent(const char *options);
