/* Only an overloaded method has parameters in its name. That depends on its class alone, so it is
 * the same in every run. */
#pragma once

#include "jvmti/agent/metadata.h"

struct parameter_hashes {
    uint64_t simple, qualified;
};

/* Finds the shortest style that tells apart the methods of one name. Starts zeroed. */
struct namesakes {
    enum parameter_style style;
    VECTOR(struct parameter_hashes) seen;
};

void namesakes_add(struct namesakes *namesakes, const char *descriptor);
enum parameter_style namesakes_finish(struct namesakes *namesakes);

/* The methods of one name, which lie side by side in their class. */
struct overloads {
    size_t end; /* the index behind the last */
    enum parameter_style style;
};

/* Under the rules of metadata.h. */
struct overloads overloads_from(uintptr_t klass, size_t first);
