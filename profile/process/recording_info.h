/* When and on what a recording was made. */
#pragma once

#include "profile/code/recording_clock.h"
#include "profile/formats/elf/build_id.h"

struct recording_info {
    struct recording_clock clock;
    uint64_t sample_period; /* of a live one, in nanoseconds */
    /* For a saved recording: its kernel. With the address that a symbol had then (the kernel's
     * mapping names one, such as _text), names are right after a reboot too. */
    struct build_id kernel_build_id;
    const char *kernel_symbol;
    uint64_t kernel_symbol_address;
    char **perf_arguments; /* which end in those of the command that perf started; or NULL */
};

/* As far as the recording tells. */
static inline bool recorded_on_running_kernel(const struct recording_info *info) {
    struct build_id running = build_id_of_running_kernel();
    return !info->kernel_build_id.size || build_id_equal(&running, &info->kernel_build_id);
}
