#include "stubgen/generator.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

/* A caller built against a later header must leave the members that we do not know zero. */
static int copy_options(struct stubgen_options *to, const struct stubgen_options *from) {
    if (!from)
        return 0;
    if (from->size < sizeof *to)
        return -EINVAL;
    for (size_t i = sizeof *to; i < from->size; i++)
        if (((const uint8_t *)from)[i] != 0)
            return -E2BIG;
    *to = *from;
    return 0;
}

static int init(struct stubgen *generator, const struct stubgen_options *given) {
    struct stubgen_options *options = &generator->batch.options;
    int error = copy_options(options, given);
    if (error)
        return error;
    const char *mask = options->masked_features ?: secure_getenv("STUBSCOPE_CPU_MASK");
    options->masked_features = NULL;
    error = stubgen_parse_feature_mask(mask ?: "", &generator->masked_features);
    return error ?: stubgen_batch_init(&generator->batch);
}

int stubgen_open(struct perfmap *perfmap, const struct stubgen_options *options,
                 struct stubgen **out) {
    if (!perfmap || !out)
        return -EINVAL;
    struct stubgen *generator = calloc(1, sizeof *generator);
    if (!generator)
        return -ENOMEM;
    generator->perfmap = perfmap;
    int error = init(generator, options);
    if (error) {
        free(generator);
        return error;
    }
    *out = generator;
    return 0;
}

void stubgen_close(struct stubgen *generator) {
    if (!generator)
        return;
    if (generator->flush)
        stubgen_set_flush_hook(generator, NULL);
    stubgen_batch_done(&generator->batch);
    stubgen_catalog_done(&generator->catalog);
    free(generator);
}

struct masm *stubgen_assembler(struct stubgen *generator) {
    return &generator->batch.cursor;
}

void stubgen_discard(struct stubgen *generator) {
    stubgen_batch_reset(&generator->batch);
}

const char *stubgen_error_message(const struct stubgen *generator) {
    return generator->batch.message;
}

int stubgen_reject(struct stubgen *generator, int error, const char *format, ...) {
    /* An earlier, unreported error of the batch takes precedence. */
    if (generator->batch.error)
        return stubgen_finish(generator);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(generator->batch.message, sizeof generator->batch.message, format, arguments);
    va_end(arguments);
    return error;
}

/* The context is the hook itself, so that the call needs no generator. */
static void call_flush_hook(void *context, const void *code, size_t size) {
    ((stub_flush *)context)(code, size);
}

void stubgen_set_flush_hook(struct stubgen *generator, stub_flush *hook) {
    generator->flush = hook;
    perfmap_set_flush_hook(generator->perfmap, hook ? call_flush_hook : NULL, (void *)hook);
}
