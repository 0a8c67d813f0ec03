#pragma once

#include "stubgen/backend.h"

enum x64_feature {
    X64_SSE4_2 = 1 << 0,
    X64_PCLMUL = 1 << 1,
    X64_AVX2 = 1 << 2,
    X64_AVX512 = 1 << 3, /* F, BW and VL */
    X64_VPCLMUL = 1 << 4,
    X64_GFNI = 1 << 5,
    X64_ERMS = 1 << 6, /* fast rep movs */
};
