#include "perfmap/base/clock.h"
#include "perfmap/sinks/sink.h"

int pm_sink_replay(struct sinks *sinks, sink_write_fn *write) {
    struct event events[256];
    struct change change = {events, 0, monotonic_ns()};
    INDEX_EACH (struct symbol *, symbol, &sinks->registry->symbols) {
        events[change.count++] = load_event(symbol);
        if (change.count < COUNT_OF(events))
            continue;
        int error = write(sinks, &change);
        if (error)
            return error;
        change.count = 0;
    }
    return write(sinks, &change);
}
