#pragma once

#include "profile/formats/text/text.h"
#include "profile/report/writers.h"
#include "tests/support/unit.h"

static inline struct profile *read_text(const char *text) {
    struct profile *profile = profile_new();
    FILE *stream = fmemopen((char *)text, strlen(text), "r");
    assert_true(text_read(stream, "text", NULL, profile, NULL));
    fclose(stream);
    return profile;
}

static inline void assert_written(const struct profile *profile, const struct profile *base,
                                  const char *expected) {
    g_autofree char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    write_folded(out, profile, base);
    fclose(out);
    assert_string_equal(text, expected);
}
