/* Loading a class: its allocator, its error messages, and the sequence of passes. */
#include "stubgen/interpreter/class.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

#include "stubgen/interpreter/successors.h"

enum {
    MAX_CLASS_MEMORY = 256 << 20
};

struct java_block {
    struct java_block *next;
    max_align_t data[];
};

#define FORMAT_INTO(text, format)                         \
    do {                                                  \
        va_list arguments;                                \
        va_start(arguments, format);                      \
        vsnprintf(text, sizeof(text), format, arguments); \
        va_end(arguments);                                \
    } while (0)

int stubgen_java_error(struct stub_problem *problem, int error, const char *format, ...) {
    FORMAT_INTO(problem->text, format);
    return error;
}

bool stubgen_java_fail(struct class_loader *loader, int error, const char *format, ...) {
    if (!loader->error) {
        loader->error = error;
        FORMAT_INTO(loader->problem->text, format);
    }
    return false;
}

bool stubgen_java_fail_at(struct class_loader *loader, const struct java_method *method,
                          const struct instruction *instruction, const char *format, ...) {
    char reason[sizeof loader->problem->text];
    FORMAT_INTO(reason, format);
    return stubgen_java_fail(loader, -EBADMSG, "%s, %s at offset %u: %s", method->public.symbol,
                             instruction->bytecode ? instruction->bytecode->name : "instruction",
                             instruction->offset, reason);
}

void *stubgen_java_allocate(struct class_loader *loader, size_t count, size_t size) {
    struct stub_class *loaded = loader->loaded;
    size_t bytes = sizeof(struct java_block) + count * size;
    loaded->allocated_bytes += bytes;
    if (loaded->allocated_bytes > MAX_CLASS_MEMORY)
        stubgen_java_fail(loader, -E2BIG, "the class needs more than %d MiB",
                          MAX_CLASS_MEMORY >> 20);
    struct java_block *block = loader->error ? NULL : calloc(1, bytes);
    if (!block) {
        stubgen_java_fail(loader, -ENOMEM, "out of memory");
        return NULL;
    }
    block->next = loaded->blocks;
    loaded->blocks = block;
    return block->data;
}

char *stubgen_java_format(struct class_loader *loader, const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    char *text = stubgen_java_allocate(loader, size, 1);
    if (text)
        vsnprintf(text, size, format, again);
    va_end(again);
    va_end(arguments);
    return text;
}

static bool prepare_methods(struct class_loader *loader) {
    struct stub_class *loaded = loader->loaded;
    stubgen_java_disable_assertions(loaded);
    for (size_t i = 0; i < loaded->method_count; i++) {
        struct java_method *method = &loaded->methods[i];
        if (!stubgen_java_find_unsupported(loader, method))
            return false;
        if (method->blocked_by)
            continue;
        if (!stubgen_java_verify(loader, method) || !stubgen_java_count_successors(loader, method))
            return false;
        stubgen_java_rewrite(loaded, method);
    }
    stubgen_java_propagate_unsupported(loaded);
    return true;
}

int stub_class_read(const void *bytes, size_t size, struct stub_class **out,
                    struct stub_problem *problem) {
    struct class_loader loader = {.loaded = calloc(1, sizeof **out), .problem = problem};
    if (!loader.loaded)
        return stubgen_java_error(problem, -ENOMEM, "out of memory");
    if (stubgen_java_parse(&loader, bytes, size) && stubgen_java_resolve(&loader) &&
        prepare_methods(&loader))
        *out = loader.loaded;
    else
        stub_class_free(loader.loaded);
    return loader.error;
}

void stub_class_free(struct stub_class *loaded) {
    if (!loaded)
        return;
    free(loaded->texts);
    while (loaded->blocks) {
        struct java_block *block = loaded->blocks;
        loaded->blocks = block->next;
        free(block);
    }
    free(loaded);
}

const struct stub_method *stub_class_method(const struct stub_class *loaded, size_t index) {
    return index < loaded->method_count ? &loaded->methods[index].public : NULL;
}

const struct stub_method *stub_class_initializer(const struct stub_class *loaded) {
    return loaded->initializer ? &loaded->initializer->public : NULL;
}

const char *stub_class_source_file(const struct stub_class *loaded) {
    return loaded->source_file;
}

int stub_method_check(const struct stub_method *method, struct stub_problem *problem) {
    const struct java_method *blocked_by = java_method_of(method)->blocked_by;
    if (!blocked_by)
        return 0;
    if (&blocked_by->public == method)
        return stubgen_java_error(problem, -ENOTSUP, "cannot run %s: %s", method->symbol,
                                  blocked_by->unsupported_reason);
    return stubgen_java_error(problem, -ENOTSUP, "cannot run %s, which can reach %s: %s",
                              method->symbol, blocked_by->public.symbol,
                              blocked_by->unsupported_reason);
}

uint32_t stubgen_java_line_of(const struct java_method *method, uint32_t offset) {
    struct java_line best = {0, 0};
    for (size_t i = 0; i < method->line_count; i++) {
        if (method->lines[i].offset <= offset && method->lines[i].offset >= best.offset)
            best = method->lines[i];
    }
    return best.line;
}
