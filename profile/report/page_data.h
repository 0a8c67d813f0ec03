/* What the page knows: the model's tables, nearly as they are. page/data.js reads them. */
#pragma once

#include "profile/model/profile.h"

/* `base` may be NULL. */
GString *page_data(const struct profile *profile, const struct profile *base);
