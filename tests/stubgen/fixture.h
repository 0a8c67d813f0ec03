/* What the tests of libstubgen share. None of it depends on the processor. */
#pragma once

#include <stubscope/perfmap.h>
#include <stubscope/stub_routines.h>

#include "tests/support/unit.h"

/* qemu-user cannot map anonymous memory twice. scripts/cross removes the images. */
#ifdef EMULATED
#define FIXTURE_CACHE PERFMAP_CACHE_IMAGE
#else
#define FIXTURE_CACHE PERFMAP_CACHE_ANONYMOUS
#endif

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* A generator on an anonymous code cache without sinks, which leaves no files. */
struct fixture {
    struct perfmap *perfmap;
    struct stubgen *generator;
    struct masm *a;
    const struct stub_routines *routines;
};

/* `options` may be NULL. */
struct fixture fixture_open(const struct stubgen_options *options);
struct fixture fixture_with_routines(const char *masked_features);
void fixture_close(struct fixture *fixture);
#define AUTO_FIXTURE __attribute__((cleanup(fixture_close))) struct fixture

/* Runs `check` with every mask of features that gives `symbol` different code. */
void at_each_feature_level(const char *symbol, void (*check)(const struct fixture *));

void assert_finishes(const struct fixture *fixture);
/* The commit fails with this error and these words, and publishes nothing. */
void assert_refused(const struct fixture *fixture, int error, const char *words);
/* The same for a stub of these statements, which emit through `a`. */
#define ASSERT_REFUSED(f, error, words, ...) \
    do {                                     \
        {                                    \
            struct masm *a = (f)->a;         \
            STUB_MARK(a, "Test", "refused"); \
            __VA_ARGS__;                     \
        }                                    \
        assert_refused(f, error, words);     \
    } while (0)
void assert_contains(const char *text, const char *words);

/* Memory between two pages that fault. */
struct guarded {
    uint8_t *begin;
    uint8_t *end;
};
struct guarded guarded_open(size_t size);
void guarded_close(struct guarded *memory);
#define AUTO_GUARDED __attribute__((cleanup(guarded_close))) struct guarded

void fill_with_noise(uint8_t *begin, const uint8_t *end);

/* True for each combination of a sweep, unless the build takes only a sample. */
bool sweep_takes_next(void);
