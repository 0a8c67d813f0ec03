/* Feeds bytes to one text reader and to the format's recognition, then writes every report. */
#pragma once

#include "profile/formats/text/formats.h"
#include "profile/formats/text/text.h"
#include "profile/report/writers.h"
#include "tests/support/fuzz.h"

static inline void write_every_report(const struct profile *profile, const struct profile *base) {
    report_writer *const writers[] = {write_folded, write_html, write_pprof, write_svg, write_text};
    for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
        char *report = NULL;
        size_t size = 0;
        FILE *out = open_memstream(&report, &size);
        writers[i](out, profile, base);
        fclose(out);
        if (writers[i] != write_pprof && !g_utf8_validate_len(report, size, NULL))
            abort();
        free(report);
    }
}

static inline int fuzz_format(format_reader *reader, const uint8_t *data, size_t size) {
    g_autofree char *bytes = g_memdup2(data, size);
    FILE *stream = size ? fmemopen(bytes, size, "r") : NULL;
    if (!stream)
        return 0;
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Lines) lines = lines_new(stream, "input");
    bool is_read = reader(lines, NULL, profile, NULL) && lines_finish(lines, profile, NULL);

    rewind(stream);
    g_autoptr(Profile) recognized = profile_new();
    bool is_recognized = text_read(stream, "input", NULL, recognized, NULL);
    fclose(stream);
    if (is_read)
        write_every_report(profile, is_recognized && size % 2 ? recognized : NULL);
    return 0;
}
