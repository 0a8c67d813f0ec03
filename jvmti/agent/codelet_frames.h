/* Reads a codelet of the interpreter, to say at each instruction where its caller and its method
 * are. The code is whatever this JVM's version, flags and collector made it. */
#pragma once

#include "jvmti/agent/activation.h"
#include "jvmti/agent/vm_structs.h"

/* Learns it from the entry of a synchronized method, which builds a frame and then calls the JVM.
 * False if that is another kind of frame than activation.h draws. */
bool codelet_find_convention(struct span method_entry, struct convention *convention);

struct codelet_role {
    bool enters_method; /* it begins without a frame; all other code is entered with one */
    bool is_call_site;  /* called methods return into it */
};

typedef VECTOR(struct perfmap_interpreter) range_list;

/* Begins the steps anew, and appends to the ranges. */
void codelet_describe(struct span code, struct codelet_role role, struct convention *convention,
                      struct steps *steps, range_list *ranges);

/* For code that never runs, but that a return address just behind it makes tools look up. */
void codelet_describe_call_site(struct span code, struct convention *convention,
                                struct steps *steps, range_list *ranges);
