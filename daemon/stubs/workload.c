#include "daemon/stubs/workload.h"

#include "daemon/protocol.h"

/* Long enough for the stubs to outweigh the clock, and short enough for every stub to get a turn.
 */
#define CALLS_PER_CLOCK_READING 512
#define TURN_USEC 1000
#define COPY_BYTES 4096

static void take_turn(const struct stub_descriptor *stub, struct stub_scratch *scratch) {
    int64_t end = g_get_monotonic_time() + TURN_USEC;
    while (g_get_monotonic_time() < end)
        stub_exercise(stub, scratch, CALLS_PER_CLOCK_READING);
}

bool run_workload(const struct perfmap_options *options, double seconds, GError **error) {
    g_autoptr(StubHost) host = stub_host_open(options, error);
    if (!host)
        return false;
    const struct stub_descriptor *copy;
    if (stubgen_generate_copy(host->generator, COPY_BYTES, &copy) < 0) {
        g_set_error_literal(error, DAEMON_ERROR, DAEMON_ERROR_FAILED,
                            stubgen_error_message(host->generator));
        return false;
    }
    struct stub_scratch *scratch;
    int result = stub_scratch_open(&scratch);
    if (result < 0) {
        g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_FAILED, "cannot make scratch data: %s",
                    g_strerror(-result));
        return false;
    }
    int64_t end = g_get_monotonic_time() + (int64_t)(seconds * G_USEC_PER_SEC);
    for (size_t turn = 0; g_get_monotonic_time() < end; turn++) {
        const struct stub_descriptor *stub =
            stubgen_find_index(host->generator, 1 + turn % stubgen_count(host->generator));
        if (g_strcmp0(stub->group, "StubRoutines") == 0 && stub_can_exercise(stub))
            take_turn(stub, scratch);
    }
    stub_scratch_close(scratch);
    return true;
}
