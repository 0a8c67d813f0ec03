/* JVMTI reports the interpreter as one blob. The JVM's tables divide it into codelets. */
#pragma once

#include "jvmti/agent/vm_structs.h"

#define INTERPRETER_GROUP "Interpreter"
/* For the code between a bytecode's entries and its body. */
#define LEAD_IN_GROUP "InterpreterLeadIn"

/* Publishes each codelet, or nothing if the tables are missing or do not fit the blob. */
bool interpreter_publish_codelets(struct span blob);
