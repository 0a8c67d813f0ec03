#include "daemon/stubs/workload.h"

#include "base/clock.h"
#include "base/error.h"

/* Enough for the stubs to outweigh the clock in a profile. */
#define CALLS_PER_CLOCK_READING 512
#define SLICE_NS 1000000
#define COPY_BYTES 4096

static void run_slice(const struct stub_descriptor *stub, struct stub_scratch *scratch) {
    for (uint64_t end = clock_now_ns() + SLICE_NS; clock_now_ns() < end;)
        stub_exercise(stub, scratch, CALLS_PER_CLOCK_READING);
}

bool run_workload(const struct perfmap_options *options, double seconds, GError **error) {
    g_autoptr(StubHost) host = stub_host_open(options, error);
    if (!host)
        return false;
    const struct stub_descriptor *copy;
    if (stubgen_generate_copy(host->generator, COPY_BYTES, &copy) < 0)
        return fail_with(error, ERROR_SYSTEM, "%s", stubgen_error_message(host->generator));
    struct stub_scratch *scratch;
    int result = stub_scratch_open(&scratch);
    if (result < 0)
        return fail_with(error, ERROR_SYSTEM, "cannot make scratch data: %s", g_strerror(-result));
    uint64_t end = clock_now_ns() + (uint64_t)(seconds * NS_PER_SECOND);
    for (size_t i = 0; clock_now_ns() < end; i++) {
        const struct stub_descriptor *stub =
            stubgen_find_index(host->generator, 1 + i % stubgen_count(host->generator));
        if (g_strcmp0(stub->group, "StubRoutines") == 0 && stub_can_exercise(stub))
            run_slice(stub, scratch);
    }
    stub_scratch_close(scratch);
    return true;
}
