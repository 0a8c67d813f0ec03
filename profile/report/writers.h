/* One function for each format. `base` is NULL unless the report compares two profiles. A failure
 * shows in ferror(out). */
#pragma once

#include <stdio.h>

#include "profile/stacks/profile.h"

typedef void report_writer(FILE *out, const struct profile *profile, const struct profile *base);

report_writer write_folded;
report_writer write_html;
report_writer write_pprof;
report_writer write_svg;
