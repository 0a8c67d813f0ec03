#include "v8/agent/bytecodes.h"

#include <string.h>

#include "perfmap/base/vector.h"
#include "v8/agent/v8_api.h"

#define PREFIX_COUNT 4

/* A character for each opcode: '@', plus 8 times its size, plus how many of its operands a prefix
 * widens. They follow from V8's Bytecodes::kBytecodeSizes, which newer nodes do not export. */
static const struct {
    const char *version, *shapes;
} releases[] = {
    {"10.2.", "HHHHHQZcljsQHQHHHHHQccQQQZQQQHHHPZZZcQQccQccYccZZZccccckQZZZZZZZZZZZZZZZZZZZZZZZ"
              "ZQQQQHHHQQQllclulZclljsbbllZZZZZZZZQQQQHbbHQbHbZbQZZZZHHHZQQQQQQQQQQQQQQQQQQQQQQ"
              "cQZZlQHHHHQHHQclccHQQHHHHHHHHHHHHHHHHH"},
    {"11.3.", "HHHHHQZcljsQHQHHHHHQccQQQZQQQHHHPZZZcQQccQccYccZZZccckckZZZZZZZZZZZZZZZZZZZZZZZZ"
              "QQQQHHHQQQcllclulZclljsbbllZZZZZZZZQQQQHjbHQbHbZbQZZZZHHHcQQQQQQQQQQQQQQQQQQQQQQ"
              "cQZZlQHHHHQHHQclccHQQHHHHHHHHHHHHHHHHH"},
    {"12.4.", "HHHHHQZcljsQHQHHHHHQccQQQZQQQHHHPZZZcQcQQccQccYccZlZZccckckZZZZZZZZZZZZZZZZZZZZZ"
              "ZZZQQQQHHHQQQcllclulZclljsbbllZZZZZZZZZHQQQHHjbHQbHbZbQZZZZHHHcQQQQQQQQQQQQQQQQQ"
              "QQQQQcQZZlQHHHHQHHQclccHQQHHHHHHHHHHHHHHHHH"},
    {"13.6.", "HHHHHQZcljsQHQHHHHHQcccQQQQZQQQHHHPZZZcQcQQcccQcccYccZlZZccckckZZZZZZZZZZZZZZZZZ"
              "ZZZZZZZQQQQHHQQQQcllclulZclljsbbllZZZZZZZZZHQQQHHjbHQbHbZbQZZZZHHHcQQQQQQQQQQcQQ"
              "QQQQQQQQQQccQZlQHHHHQHHQclccHQQHHHHHHHHHHHHHHHHH"},
    {"14.1.", "HHHHHQZcljsQHQHHHHHQcccQQQQZQQQHHHPZZZcQcQQcccQcccYccZlZZccckckQZZZZZZZZZZZZbZZZ"
              "ZZZZZZZZZQQQQHHQQQQcllclulZclljsbbllZZZZZZZZZHQQQHHjbHQbHbZbQZZZZZHHHcQQQQQQQQQQ"
              "cQQQQQQQQQQQQccQZlQcHHHHQHHQclccHQQHHHHHHHHHHHHHHHHH"},
    {"14.6.", "HHHHHQZcljsQHQHHHHHQcccQQQQZQQQHHHPZZZcQcQQcccQcccYccZlZZccckckZZZZZZZZZZZZZbZZZ"
              "ZZZZZZZZZQQQQHHQQQQcllclulZclljsbbllZaaaaaaZZHQQQHHjbHQbHbZbQZZZZZHHHcQQQQQQQQQQ"
              "cQQQQQQQQQQQQccQZlQlHHHHQHHQclccHQPHHHHHHHHHHHHHHHHH"},
};

static const char *shapes;
static size_t opcode_count;

void bytecodes_open(void) {
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (strncmp(v8_version(), releases[i].version, strlen(releases[i].version)) == 0)
            opcode_count = strlen(shapes = releases[i].shapes);
}

/* An even prefix adds one byte to each of those operands, and an odd one three. */
size_t bytecode_size(const uint8_t *at, const uint8_t *end) {
    size_t prefix = *at < PREFIX_COUNT, widening = prefix ? 1 + 2 * (*at % 2) : 0;
    if (at + prefix >= end || at[prefix] >= opcode_count)
        return 0;
    size_t shape = (size_t)(shapes[at[prefix]] - '@');
    return prefix + shape / 8 + shape % 8 * widening;
}
