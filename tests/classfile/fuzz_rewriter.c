/* The reader and the rewriter, on any bytes. What was rewritten once must take hooks again. */
#include <stdlib.h>
#include <string.h>

#include "classfile/rewriter.h"
#include "tests/support/fuzz.h"

static const struct method_hooks every_hook = {
    .id = 1 << 20,
    .entry = {"Hooks", "enter", "(III)J", 2, true},
    .returned = {"Hooks", "returned", "(IIJ)V", 1, true},
    .thrown = {"Hooks", "thrown", "(IJ)V", 0, true},
};

static bool rewrite(const uint8_t *data, size_t size, struct class_bytes *out) {
    struct class_file file;
    if (classfile_open(&file, data, size)) {
        struct method_hooks *hooks = calloc(file.method_count + 1, sizeof *hooks);
        for (size_t i = 0; i < file.method_count; i++) {
            if (!classfile_has_annotation(&file, &file.methods[i], "Ljava/lang/Deprecated;"))
                hooks[i] = every_hook;
        }
        classfile_rewrite(&file, hooks, out);
        free(hooks);
    }
    classfile_close(&file);
    if (file.problem.error && !*file.problem.text)
        abort();
    return !file.problem.error;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct class_bytes once = {0}, twice = {0};
    if (rewrite(data, size, &once) && !rewrite(once.data, once.size, &twice))
        abort();
    free(once.data);
    free(twice.data);
    return 0;
}
