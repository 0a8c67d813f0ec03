#pragma once

#include "stubgen/backend.h"
#include "stubgen/batch.h"

struct stubgen {
    struct batch batch;
    struct perfmap *perfmap;
    struct catalog catalog;
    stub_flush *flush;

    cpu_features masked_features;
    cpu_features features;
    stub_code cpu_info;
    struct stub_routines routines;
};

/* Sets the error message and returns `error`, without failing the batch. */
__attribute__((format(printf, 3, 4))) int stubgen_reject(struct stubgen *generator, int error,
                                                         const char *format, ...);

/* Reads a list of feature names. An unknown one gives -EINVAL. */
int stubgen_parse_feature_mask(const char *list, cpu_features *mask);
/* Runs the generated feature stub, and applies the mask. */
void stubgen_detect_features(struct stubgen *generator);

/* Copies the stub's notes and relocated bytes; the caller sets its index and frees it. NULL if
 * out of memory. */
struct stub *stubgen_build_descriptor(const struct batch *batch, const struct queued_stub *queued,
                                      uintptr_t batch_address);
