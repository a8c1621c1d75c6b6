// Sparse tables, from Matrix Market and svmlight files.
#pragma once

#include <variant>

#include "datasets/read.hpp"
#include "kmbench/fit.hpp"

namespace kmbench::data {

/// In compressed sparse rows.
struct SparseTable {
  std::size_t d = 0;
  bool states_width = true;  ///< otherwise d is only as far as its columns reach
  std::vector<std::int64_t> row_starts{0};
  std::vector<std::int64_t> columns{};
  std::vector<double> values{};
  std::vector<std::string> notices{};

  [[nodiscard]] MatrixView view() const { return csr_view(values, columns, row_starts, d); }
};

bool is_sparse_text(const InputFile& text);
/// Throws InputError, naming the file, the place and the cause.
SparseTable read_sparse_text(const InputFile& text);

/// As `read_table`, which refuses sparse files.
std::variant<NamedTable, SparseTable> read_dense_or_sparse(const InputFile& source);

}  // namespace kmbench::data
