#include "tests/perfmap/thrower.h"

static thread_local int to_throw;

static void throw_it(const link * /*rest*/) {
    throw int{to_throw};
}

int throw_through(link_fn *outer, link_fn *inner, int thrown) {
    const link chain[] = {{inner}, {throw_it}};
    to_throw = thrown;
    try {
        outer(chain);
    } catch (int caught) {
        return caught;
    }
    return 0;
}
