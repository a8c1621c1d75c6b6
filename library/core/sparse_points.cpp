#include "library/core/sparse_points.hpp"

#include <fmt/core.h>
#include <hwy/contrib/sort/vqsort.h>

#include <stdexcept>
#include <utility>

#include "library/core/stop.hpp"
#include "library/core/unit_length.hpp"

namespace kmbench::engine {
namespace {

/// Adds a row in column order, with the values of each column added in their own type and order, and with no zeros.
template <class T, class Index>
void add_tidied(std::span<const Index> columns, const T* values, std::vector<std::uint64_t>& keys, SparseRows& rows) {
  if (columns.size() > UINT32_MAX)
    throw InputError(fmt::format("a sparse row has at most {} stored values", UINT32_MAX));
  keys.resize(columns.size());
  for (std::size_t at = 0; at < keys.size(); ++at) keys[at] = static_cast<std::uint64_t>(columns[at]) << 32 | at;
  thread_local const hwy::Sorter sort;
  sort(keys.data(), keys.size(), hwy::SortAscending());
  for (auto key = keys.begin(); key != keys.end();) {
    const std::uint64_t column = *key >> 32;
    T sum = 0;
    for (; key != keys.end() && *key >> 32 == column; ++key) sum += values[static_cast<std::uint32_t>(*key)];
    if (sum == 0) continue;
    rows.columns.push_back(static_cast<std::uint32_t>(column));
    rows.values.push_back(sum);
  }
}

template <class T, class Index>
SparseRows copy_of(const MatrixView& view) {
  const auto* values = static_cast<const T*>(view.data);
  const auto* columns = static_cast<const Index*>(view.sparse.columns);
  const auto* starts = static_cast<const Index*>(view.sparse.row_starts);
  SparseRows rows{view.d};
  std::vector<std::uint64_t> keys;
  rows.starts.reserve(view.n + 1);
  rows.columns.reserve(view.sparse.stored);
  rows.values.reserve(view.sparse.stored);
  for (std::size_t i = 0; i < view.n; ++i) {
    const Index first = starts[i];
    const Index end = starts[i + 1];
    if (first < 0 || end < first || std::cmp_greater(end, view.sparse.stored)) {
      throw InputError(fmt::format("a sparse row runs from {} to {}, and there are {} stored values", first, end,
                                   view.sparse.stored));
    }
    if (i % 4096 == 0) check_stop();
    bool is_tidy = true;
    for (Index at = first; at < end; ++at) {
      if (columns[at] < 0 || std::cmp_greater_equal(columns[at], view.d))
        throw InputError(
            fmt::format("a sparse row has the column index {}, and there are {} columns", columns[at], view.d));
      is_tidy &= values[at] != 0 && (at == first || columns[at - 1] < columns[at]);
    }
    if (is_tidy) {
      rows.columns.insert(rows.columns.end(), columns + first, columns + end);
      rows.values.insert(rows.values.end(), values + first, values + end);
    } else {
      add_tidied(std::span(columns + first, columns + end), values + first, keys, rows);
    }
    rows.starts.push_back(rows.values.size());
  }
  return rows;
}

SparseRows copy_of(const MatrixView& view) {
  const std::size_t width = view.sparse.width;
  if (view.d > UINT32_MAX) throw InputError(fmt::format("sparse rows have at most {} columns", UINT32_MAX));
  if ((view.type != Element::float32 && view.type != Element::float64) || (width != 4 && width != 8))
    throw InputError("sparse rows need values of float32 or float64, and indices of 4 or 8 bytes");
  if (view.type == Element::float32)
    return width == 4 ? copy_of<float, std::int32_t>(view) : copy_of<float, std::int64_t>(view);
  return width == 4 ? copy_of<double, std::int32_t>(view) : copy_of<double, std::int64_t>(view);
}

/// The worth of its lowest set bit.
double finest_bit(double value) {
  const std::int64_t bits = bits_of(std::abs(value));
  return bits % (std::int64_t{1} << 52) == 0 ? std::abs(value) : std::abs(value) - from_bits(bits & (bits - 1));
}

}  // namespace

std::vector<ColumnRange> SparseRows::ranges() const {
  std::vector<ColumnRange> found(d, {0, 0});
  for (std::size_t at = 0; at < values.size(); ++at) {
    const double value = values[at];
    found[columns[at]].merge({value, std::isnan(value) ? HUGE_VAL : value, finest_bit(value)});
  }
  return found;
}

std::vector<double> SparseRows::gather(std::span<const std::size_t> rows) const {
  std::vector<double> dense(rows.size() * d);
  for (std::size_t place = 0; place < rows.size(); ++place) {
    for (std::size_t at = starts[rows[place]]; at < starts[rows[place] + 1]; ++at)
      dense[place * d + columns[at]] = values[at];
  }
  return dense;
}

SparseRows SparseRows::at_unit_length(Element type, std::span<const double> weights) const {
  SparseRows unit{d};
  unit.columns.reserve(columns.size());
  unit.values.reserve(values.size());
  for (std::size_t i = 0; i < size(); ++i) {
    const SparseRow row = (*this)[i];
    if (row.values.empty() && (weights.empty() || weights[i] != 0))
      throw DataError({Fault::Kind::empty_row, Input::points, i});
    const Length length =
        length_of([&](double scale) { return squared_length(row.values.data(), row.values.size(), scale); });
    for (std::size_t at = 0; at < row.values.size(); ++at) {
      const double exact = length.divide(row.values[at]);
      const double value = type == Element::float64 ? exact : static_cast<float>(exact);
      if (value == 0) continue;
      unit.columns.push_back(row.columns[at]);
      unit.values.push_back(value);
    }
    unit.starts.push_back(unit.values.size());
  }
  return unit;
}

SparsePoints::SparsePoints(const MatrixView& view) : Prepared(view), rows_(copy_of(view)) { use_copy(nullptr); }

Points SparsePoints::read(std::size_t /*first*/, std::size_t /*count*/, std::vector<std::byte>& /*room*/) const {
  throw std::logic_error("sparse rows were read as dense ones");
}

void SparsePoints::check(ValueRule rule) const {
  const auto bad = std::ranges::find_if(rows_.values, [=](double value) { return !obeys(value, rule); });
  if (bad == rows_.values.end()) return;
  const auto at = static_cast<std::size_t>(bad - rows_.values.begin());
  const auto row = static_cast<std::size_t>(std::ranges::upper_bound(rows_.starts, at) - rows_.starts.begin()) - 1;
  throw DataError({rule == ValueRule::finite ? Fault::Kind::not_finite : Fault::Kind::not_whole, input(), row,
                   rows_.columns[at], *bad});
}

}  // namespace kmbench::engine
