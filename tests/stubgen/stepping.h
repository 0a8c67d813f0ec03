/* Checks the unwinder at each instruction that a call runs, and keeps track of which those were. */
#pragma once

#include "tests/stubgen/fixture.h"

/* `run` calls one stub once. At each instruction of any stub, libgcc must unwind to the frame of
 * `run`, with its stack pointer and every callee-saved register as they were at the call. */
void assert_unwinds_throughout(const struct fixture *fixture, void (*run)(void));

/* Whether each instruction of the stub has been checked since forget_steps. */
bool is_all_stepped(const struct stub_descriptor *stub);
void assert_all_stepped(const struct stub_descriptor *stub);
void forget_steps(void);
