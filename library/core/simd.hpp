// Included first by each file that Highway compiles once per instruction set.
#pragma once

// The kernels keep vectors in arrays and structs, which SVE's and RVV's sizeless types do not allow. The SSE targets
// would only lengthen the build: processors without AVX2 get the portable fallback.
#include <hwy/detect_compiler_arch.h>
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
