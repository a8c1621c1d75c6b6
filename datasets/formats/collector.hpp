// Gathers a table from rows of cells, for text whose columns have been declared.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/columns.hpp"

namespace kmbench::data {

class Collector {
 public:
  Collector(const InputFile& source, std::vector<std::string> names, std::vector<std::size_t> usual);

  /// Makes room for so many rows. Throws InputError if they pass a limit, or the memory.
  void reserve(std::size_t rows);
  /// Returns false if the row is dropped. Throws InputError unless it has a cell for each name.
  bool add(std::size_t line, std::span<const std::string_view> cells);
  /// `why` says why the unusual columns are left out.
  NamedTable finish(std::string_view why) &&;

 private:
  const InputFile& source_;
  std::vector<std::string> names_;
  ColumnChoice choice_;
  std::vector<double> values_;
  std::vector<std::size_t> dropped_;
  std::vector<std::size_t> gaps_;
  std::size_t rows_ = 0;
};

}  // namespace kmbench::data
