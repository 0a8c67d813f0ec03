/* Only an overloaded method has parameters in its name. That depends on its class alone, so it is
 * the same in every run. */
#pragma once

#include "jvmti/agent/metadata.h"

/* The methods of one name, which lie side by side in their class. */
struct overloads {
    size_t end; /* the index behind the last */
    enum parameter_style style;
};

/* Under the rules of metadata.h. */
struct overloads overloads_from(uintptr_t klass, size_t first);
