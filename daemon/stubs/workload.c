#include "daemon/stubs/workload.h"

#include "base/clock.h"
#include "base/error.h"
#include "daemon/stubs/worker.h"

#define SLICE_NS 1000000
#define COPY_BYTES 4096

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
            call_for_a_slice(stub, scratch, UINT64_MAX, SLICE_NS);
    }
    stub_scratch_close(scratch);
    return true;
}
