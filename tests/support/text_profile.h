#pragma once

#include "profile/formats/text/text.h"
#include "tests/support/unit.h"

static inline struct profile *read_text(const char *text) {
    struct profile *profile = profile_new();
    FILE *stream = fmemopen((char *)text, strlen(text), "r");
    assert_true(text_read(stream, "text", NULL, profile, NULL));
    fclose(stream);
    return profile;
}
