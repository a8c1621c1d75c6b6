// Which columns of two tables stand for the same thing.
#pragma once

#include <string_view>
#include <vector>

#include "bench/support/text.hpp"

namespace kmbench::bench {

struct TableColumns {
  std::string_view table;  ///< a plural, as in "the points"
  std::size_t count = 0;
  std::span<const std::string> names;  ///< none, or one for each
};

/// The place among `other` of each of the points' columns. They are matched by name if both tables have names, and
/// otherwise by place. Names that differ throw InputError, unless the user has `chosen` the columns and no name shows
/// the choice to be wrong.
std::vector<std::size_t> matching_columns(const TableColumns& points, const TableColumns& other, bool chosen);

}  // namespace kmbench::bench
