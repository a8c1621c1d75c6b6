// Why rows were not run.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "bench/record/results.hpp"

namespace kmbench::bench {

/// How a skipped row's reason begins. Results files have no other record of the cause.
namespace skip {
inline constexpr std::string_view dropped = "dropped for time";
inline constexpr std::string_view over_budget = "over budget";
inline constexpr std::string_view gpu_memory = "it does not fit on the GPU";
/// Of the other problem, or for other hardware. Nothing is missing, so no summary lists it.
inline constexpr std::string_view other_kind = "the case is not of its kind";
}  // namespace skip

/// Each cause of a skip once, with its remedy.
std::string skips_text(std::span<const Results* const> run);

}  // namespace kmbench::bench
