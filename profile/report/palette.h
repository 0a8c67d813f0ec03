/* The colours that the page and the SVG share. All are light enough for dark text. */
#pragma once

#include "profile/model/location.h"

struct colour {
    int hue;        /* degrees */
    int saturation; /* percent */
    int lightness;  /* percent */
};

struct colour colour_of_kind(enum frame_kind kind);
/* Of compiled code, from TIER_BASELINE up. */
struct colour colour_of_tier(enum tier tier);
