#include "tests/published/fuzz_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    return fuzz_reader(CODE_FORMAT_PERF_MAP, data, size);
}
