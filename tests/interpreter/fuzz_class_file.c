/* The parser, the verifier and the rewriter, on any bytes. */
#include <stdlib.h>
#include <stubscope/interpreter.h>

#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct stub_class *loaded;
    struct stub_problem problem = {""};
    if (stub_class_read(data, size, &loaded, &problem) < 0) {
        if (!*problem.text)
            abort();
        return 0;
    }
    const struct stub_method *method;
    for (size_t i = 0; (method = stub_class_method(loaded, i)); i++)
        stub_method_check(method, &problem);
    stub_class_free(loaded);
    return 0;
}
