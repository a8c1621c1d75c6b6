// What is too large, found out before anything large is allocated.
#pragma once

#include <cstddef>
#include <string_view>

namespace kmbench::data {

inline constexpr std::size_t max_columns = 65536;
inline constexpr std::size_t max_line_bytes = std::size_t{1} << 24;
/// Of text that must be converted to UTF-8.
inline constexpr std::size_t max_marked_bytes = std::size_t{1} << 30;

/// Throws InputError, saying that `what` needs more memory than is left. A double cannot overflow on the way here.
void require_memory(double bytes, std::string_view what);

/// Throws InputError past `max_points` or `max_columns`.
void require_shape(std::size_t n, std::size_t d);

}  // namespace kmbench::data
