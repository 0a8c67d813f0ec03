#include "profile/report/listing.h"

char *listings_as_json(const struct profile *profile G_GNUC_UNUSED) {
    return g_strdup("{}");
}
