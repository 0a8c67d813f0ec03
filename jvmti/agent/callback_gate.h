/* Turning an event off does not wait for its callbacks. So each passes this gate, and the agent
 * frees what they use only once the gate is closed and they have left. */
#pragma once

#include <stdbool.h>

void callback_gate_open(void);

/* False if a callback is still inside after some seconds, as when a debugger has suspended its
 * thread. The gate stays closed. */
bool callback_gate_close(void);

bool callback_gate_enter(void);
void callback_gate_leave(const bool *entered);

/* Declares whether the gate was open, and leaves it at the end of the scope. */
#define SCOPED_GATE(name) \
    __attribute__((cleanup(callback_gate_leave))) const bool name = callback_gate_enter()
