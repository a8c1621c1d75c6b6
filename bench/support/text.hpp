// Figures and tables for people to read.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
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

/// Characters, not bytes, of UTF-8.
std::size_t width_of(std::string_view text);

/// Nothing unless the file descriptor is a terminal.
std::optional<std::size_t> terminal_width(int descriptor);

std::string joined(std::span<const std::string> parts, std::string_view separator);

/// Such as "1 round" and "2 rounds".
std::string counted(std::size_t count, std::string_view noun);

/// Three significant digits, or all the digits before the point.
std::string figure_text(double value);
std::string seconds_text(double seconds);
/// From the least to the greatest of one or more ratios or times, such as "1.20× to 14.0×".
std::string span_text(std::span<const double> values, bool ratios);
std::string bytes_text(std::size_t bytes);

/// With *** for the user, the password and the query of each URL.
std::string without_credentials(std::string_view text);

/// The same, and with control characters as spaces, so that a worker's or a file's text cannot drive the terminal.
std::string printable(std::string_view text);

/// Broken at spaces. A word that is longer than `width` has a line to itself.
Strings broken_into_lines(std::string_view text, std::size_t width);

/// Printable lines that fit the terminal. The later ones are indented further, if the first begins with "- ".
std::string paragraph(std::string_view text, std::size_t indent);

/// Aligned columns under a heading. `alignment` has an 'l' or an 'r' for each. A column with no entries is left out.
std::string table_text(const Strings& heading, std::string_view alignment, const std::vector<Strings>& rows);

}  // namespace kmbench::bench
