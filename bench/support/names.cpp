#include "bench/support/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "bench/support/text.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

/// Levenshtein's, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (lower(letter) == lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::size_t index_of(std::string_view name, std::span<const std::string> known, std::string_view kind) {
  if (const auto found = std::ranges::find(known, name); found != known.end()) {
    return static_cast<std::size_t>(found - known.begin());
  }
  if (known.empty()) throw InputError(fmt::format("there is no {} \"{}\"", kind, name));
  const auto nearest =
      std::ranges::min_element(known, {}, [&](const std::string& k) { return edit_distance(name, k); });
  throw InputError(fmt::format("there is no {} \"{}\"; did you mean \"{}\"? The choices are {}", kind, name, *nearest,
                               joined(known, ", ")));
}

}  // namespace kmbench::bench
