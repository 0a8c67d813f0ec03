/* One function for each format. `base` is NULL unless the report compares two profiles. A failure
 * shows in ferror(out). */
#pragma once

#include <stdio.h>

#include "profile/model/profile.h"

typedef void report_writer(FILE *out, const struct profile *profile, const struct profile *base);

report_writer write_folded;
report_writer write_html;
report_writer write_pprof;
report_writer write_svg;
report_writer write_text;
/* The start of that. */
report_writer write_top_ten;

/* The profile's title as text, after the times of its windows; for g_free. */
char *report_title(const struct profile *profile);

/* What to multiply the base's weights by where a format sets them beside the profile's: 1, unless
 * the units differ, when only shares can be compared and the base is brought to the same total. */
double base_scale(const struct profile *profile, const struct profile *base);
