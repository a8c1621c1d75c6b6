// The committed H100 run of the papers, whose figures stand beside the gaps on a machine with no GPU.
#pragma once

#include <string_view>

#include "bench/record/results.hpp"

namespace kmbench::bench {

/// Labels every figure that is taken from it.
inline constexpr std::string_view reference_run_name = "H100 reference run";

/// The same paper's rows in that run. Null if `results` are from a machine with a GPU, or not of one of those papers.
const Results* reference_run_for(const Results& results);

}  // namespace kmbench::bench
