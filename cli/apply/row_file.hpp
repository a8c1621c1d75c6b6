// A file with one number for each row of the points' file.
#pragma once

#include <string>
#include <vector>

#include "datasets/read.hpp"

namespace kmbench::bench {

struct RowFile {
  std::string option;  ///< that names it
  std::string name;
  data::ReadOptions read;
};

/// The numbers of a table whose rows are those from `first_row` on of n. One that is missing is NaN. Throws InputError.
std::vector<double> numbers_for_rows(const RowFile& file, const data::NamedTable& table, std::size_t first_row,
                                     std::size_t n);

}  // namespace kmbench::bench
