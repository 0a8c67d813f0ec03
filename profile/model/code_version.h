/* One compiled version of a function, in one process. Native code has one version, for all. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "profile/model/location.h"
#include "profile/model/timeline.h"

/* No larger version is listed whole. */
#define WHOLE_VERSION_MAX 16384

struct code_version {
    function_id function;
    pid_t pid; /* 0 for native code */
    enum tier tier;
    bool is_osr;
    uint64_t address; /* as in its locations, which ignore that it was moved */
    uint64_t size;
    uint64_t since; /* on the recording's clock; 0 if it is older than the recording, or undated */
    uint64_t until; /* when it was retired, or TIME_NEVER */
    GBytes *code;   /* its instructions; NULL without samples, or where they are not sure */
};

/* An empty array that frees the code of its versions. */
GArray *code_versions_new(void);
