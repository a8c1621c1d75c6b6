// Included first by each file that Highway compiles once per instruction set.
#pragma once

// The kernels keep vectors in arrays and structs, which SVE's and RVV's sizeless types do not allow. SSSE3 would only
// lengthen the build: SSE4 and the portable fallback cover those processors.
#include <hwy/detect_compiler_arch.h>
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
