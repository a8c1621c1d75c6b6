// Figures and tables for people to read.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kmbench::bench {

using Strings = std::vector<std::string>;

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
  return std::ranges::find(range, value) != std::ranges::end(range);
}

inline void add_once(Strings& list, const std::string& item) {
  if (!contains(list, item)) list.push_back(item);
}

std::string joined(std::span<const std::string> parts, std::string_view separator);

/// Such as "1 round" and "2 rounds".
std::string counted(std::size_t count, std::string_view noun);

/// Three significant digits, or all the digits before the point.
std::string figure_text(double value);
std::string seconds_text(double seconds);
std::string bytes_text(std::size_t bytes);

/// With control characters as spaces, so that a worker's or a file's text cannot drive the terminal.
std::string printable(std::string_view text);

/// Aligned columns under a heading. `alignment` has an 'l' or an 'r' for each. A column with no entries is left out.
std::string table_text(const Strings& heading, std::string_view alignment, const std::vector<Strings>& rows);

}  // namespace kmbench::bench
