// A row's products with all the centres give each squared distance as |x|^2 + |c|^2 - 2 x.c. With N = |x|^2 + |c|^2,
// that and the contract's sum are each within 2 (d + 3) roundings of N of the true distance, and of what underflows. So
// only the centres within twice both of the best can win, and those get the contract's formula.
#include "library/kmeans/sparse/centres.hpp"

#include "library/core/simd.hpp"
#include "library/core/slices.hpp"
#include "library/kmeans/rules.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/kmeans/sparse/centres.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::sparse::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, 8>;
constexpr std::size_t lanes = hn::MaxLanes(Tag());

template <std::size_t Vectors>
HWY_INLINE void multiply_some(const SparseRow& row, const double* table, std::size_t pitch, double* products) {
  std::array<hn::Vec<Tag>, Vectors> sums;  // NOLINT(*-member-init)
  for (auto& sum : sums) sum = hn::Zero(Tag());
  for (std::size_t at = 0; at < row.values.size(); ++at) {
    const double* column = table + row.columns[at] * pitch;
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v)
      sums[v] = hn::MulAdd(hn::Set(Tag(), row.values[at]), hn::Load(Tag(), column + v * lanes), sums[v]);
  }
#pragma GCC unroll 8
  for (std::size_t v = 0; v < Vectors; ++v) hn::StoreU(sums[v], Tag(), products + v * lanes);
}

/// The pitch is a multiple of 8.
void multiply_row(const SparseRow& row, const double* table, std::size_t pitch, double* products) {
  std::size_t j = 0;
  for (; j + 8 * lanes <= pitch; j += 8 * lanes) multiply_some<8>(row, table + j, pitch, products + j);
  for (; j + 4 * lanes <= pitch; j += 4 * lanes) multiply_some<4>(row, table + j, pitch, products + j);
  for (; j < pitch; j += 8) multiply_some<8 / lanes>(row, table + j, pitch, products + j);
}

}  // namespace kmbench::engine::sparse::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::sparse {

HWY_EXPORT(multiply_row);

Centres::Centres(std::span<const double> values, std::size_t d, int threads)
    : values_(values), d_(d), columns_(values.size() / d), squares_(columns_.size()) {
  for_pieces(Team(threads, values.size(), 0x10000), size(), [&](std::size_t /*part*/, std::size_t j) { follow(j); });
}

void Centres::follow(std::size_t j) {
  const double* centre = values(j);
  std::vector<std::uint32_t>& listed = columns_[j];
  listed.clear();
  std::array<std::uint32_t, 1024> some;  // NOLINT(*-member-init)
  for (std::size_t first = 0; first < d_; first += some.size()) {
    std::size_t count = 0;
    for (std::size_t c = first; c < std::min(d_, first + some.size()); ++c) {
      some[count] = static_cast<std::uint32_t>(c);
      count += centre[c] != 0 ? 1 : 0;
    }
    listed.insert(listed.end(), some.data(), some.data() + count);
  }
  FineSum sum;
  for (const std::uint32_t c : listed) sum.add(centre[c] * centre[c]);
  squares_[j] = sum;
}

double Centres::distance(const SparseRow& row, std::size_t j) const {
  const double* centre = values(j);
  double stored = 0;
  FineSum covered;
  for (std::size_t at = 0; at < row.values.size(); ++at) {
    const double value = centre[row.columns[at]];
    stored += (row.values[at] - value) * (row.values[at] - value);
    covered.add(value * value);
  }
  const double sum = stored + std::max((squares_[j].high - covered.high) + (squares_[j].low - covered.low), 0.0);
  // Beside a far greater value, such as a fill value, even those sums cancel.
  return sum >= 0x1p-40 * squares(j) ? sum : exact_distance(row, j);
}

double Centres::exact_distance(const SparseRow& row, std::size_t j) const {
  double sum = 0;
  for_each_pair(row, j, [&](double x, double c) { sum += (x - c) * (x - c); });
  return sum;
}

Scorer::Scorer(std::span<const double> values, std::size_t d, int threads)
    : centres_(values, d, threads),
      d_(d),
      threads_(threads),
      pitch_((centres_.size() + 7) / 8 * 8),
      table_(scratch<double>(d * pitch_)) {
  const Team team(threads, d * pitch_, 0x10000);
  for_slices(team, d * pitch_, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    std::fill(&table_[first], &table_[last], 0);
  });
  for_pieces(team, centres_.size(), [&](std::size_t /*part*/, std::size_t j) { write(j, false); });
}

void Scorer::write(std::size_t j, bool clears) {
  for (const std::uint32_t c : centres_.columns(j)) table_[c * pitch_ + j] = clears ? 0 : centres_.values(j)[c];
}

void Scorer::follow(std::span<const double> moves) {
  for_pieces(Team(threads_, d_ * pitch_, 0x10000), moves.size(), [&](std::size_t /*part*/, std::size_t j) {
    if (!has_moved(moves[j])) return;
    write(j, true);
    centres_.follow(j);
    write(j, false);
  });
}

template <class Body>
void Scorer::for_each_row(const SparseRows& rows, const Body& body) const {
  constexpr std::size_t piece_rows = 256;
  const Team team(threads_, (rows.values.size() + rows.size()) * pitch_, 0x20000);
  for_pieces(team, (rows.size() + piece_rows - 1) / piece_rows, [&](std::size_t /*part*/, std::size_t piece) {
    std::vector<double> products(pitch_);
    for (std::size_t i = piece * piece_rows; i < std::min(rows.size(), (piece + 1) * piece_rows); ++i) {
      const SparseRow row = rows[i];
      HWY_DYNAMIC_DISPATCH(multiply_row)(row, table_.get(), pitch_, products.data());
      body(i, std::span(products).first(centres_.size()), squared_length(row.values.data(), row.values.size(), 1));
    }
  });
}

void Scorer::label(const SparseRows& rows, const Labels& labels) const {
  const double error = static_cast<double>(d_ + 8) * 0x1p-50;
  for_each_row(rows, [&](std::size_t i, std::span<double> scores, double squares) {
    // Each product becomes a lower bound, less the row's own squares.
    double limit = HUGE_VAL;
    for (std::size_t j = 0; j < scores.size(); ++j) {
      scores[j] = (1 - error) * centres_.squares(j) - 2 * scores[j];
      limit = std::min(limit, scores[j] + 2 * error * centres_.squares(j));
    }
    limit += 2 * error * squares + 0x1p-1000;
    const bool is_decided = std::ranges::count_if(scores, [=](double score) { return score <= limit; }) == 1;
    std::pair<double, std::size_t> nearest{HUGE_VAL, 0};
    for (std::size_t j = 0; j < scores.size(); ++j) {
      if (scores[j] <= limit) nearest = std::min(nearest, {is_decided ? 0 : centres_.exact_distance(rows[i], j), j});
    }
    labels.set(i, nearest.second);
  });
}

void Scorer::transform(const SparseRows& rows, void* distances, Element type) const {
  for_each_row(rows, [&](std::size_t i, std::span<double> values, double squares) {
    for (std::size_t j = 0; j < values.size(); ++j) {
      const double lengths = squares + centres_.squares(j);
      const double squared = lengths - 2 * values[j];
      values[j] = std::sqrt(squared >= 0x1p-12 * lengths ? squared : centres_.distance(rows[i], j));
    }
    if (type == Element::float64) {
      std::ranges::copy(values, static_cast<double*>(distances) + i * values.size());
    } else {
      std::ranges::transform(values, static_cast<float*>(distances) + i * values.size(),
                             [](double x) { return static_cast<float>(x); });
    }
  });
}

}  // namespace kmbench::engine::sparse
#endif
