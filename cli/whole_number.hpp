#pragma once

#include <optional>
#include <string_view>

namespace kmbench::bench {

/// Reads such as "1000", "1e3" or "2.5E+6", with no rounding. Nothing unless it is a whole number from 0 to below 1e18.
std::optional<long long> whole_number(std::string_view text);

}  // namespace kmbench::bench
