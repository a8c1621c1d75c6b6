// `transform` on the CPU, as a register-blocked matrix product. distance_table.hpp has the method and the bound.
#include "library/distance/transform.hpp"

#include <array>
#include <atomic>

#include "library/core/scratch.hpp"
#include "library/core/simd.hpp"
#include "library/core/slices.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/distance/transform.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Rows whose sums, two vectors for each, fill the registers.
constexpr std::size_t strip_rows = HWY_MAX_BYTES == 64 ? 12 : 6;

/// Some consecutive points, shifted and converted, and few enough to stay in the cache while the centres pass by.
template <class Real>
class RowBlock {
 public:
  RowBlock(const Points& points, const DistanceTable& table, Real* distances)
      : points_(points),
        table_(table),
        distances_(distances),
        values_(scratch<Real>(room() * points.d)),
        squares_(room()) {}

  [[nodiscard]] std::size_t room() const {
    const std::size_t strips = std::clamp<std::size_t>(0x20000 / (strip_rows * points_.d * sizeof(Real)), 1, 16);
    return std::min(strips, (points_.n + strip_rows - 1) / strip_rows) * strip_rows;
  }

  bool transform(std::size_t first, std::size_t count) {
    first_ = first;
    count_ = count;
    points_.visit([&](const auto* x) HWY_ATTR { convert(x); });
    for (std::size_t j = 0; j < table_.k; j += 2 * width) {
      for (std::size_t row = 0; row < count; row += strip_rows) multiply(row, j);
    }
    return finite_;
  }

 private:
  using Tag = hn::CappedTag<Real, 16>;
  static constexpr std::size_t width = hn::MaxLanes(Tag());

  /// A short strip is made up with copies of the last point.
  template <class T>
  void convert(const T* x) {
    const std::size_t d = points_.d;
    const Real* HWY_RESTRICT offsets = static_cast<const Real*>(table_.offsets);
    for (std::size_t row = 0; row < (count_ + strip_rows - 1) / strip_rows * strip_rows; ++row) {
      const T* HWY_RESTRICT from = x + (first_ + std::min(row, count_ - 1)) * d;
      Real* HWY_RESTRICT to = &values_[row * d];
      Real squares = 0;
#pragma omp simd reduction(+ : squares)
      for (std::size_t c = 0; c < d; ++c) {
        to[c] = static_cast<Real>(from[c]) - offsets[c];
        squares += to[c] * to[c];
      }
      squares_[row] = squares;
    }
  }

  HWY_NOINLINE void multiply(std::size_t row, std::size_t j) {
    const Tag tag;
    const std::size_t d = points_.d;
    const Real* HWY_RESTRICT weights = static_cast<const Real*>(table_.panels) + table_.at(j, 0);
    const Real* HWY_RESTRICT x = &values_[row * d];
    std::array<hn::Vec<Tag>, 2 * strip_rows> sums;  // NOLINT(*-member-init): set just below
#pragma GCC unroll 24
    for (auto& sum : sums) sum = hn::Zero(tag);
    for (std::size_t c = 0; c < d; ++c, weights += DistanceTable::panel) {
      const auto low = hn::LoadU(tag, weights);
      const auto high = hn::LoadU(tag, weights + width);
#pragma GCC unroll 12
      for (std::size_t r = 0; r < strip_rows; ++r) {
        const auto value = hn::Set(tag, x[r * d + c]);
        sums[2 * r] = hn::MulAdd(value, low, sums[2 * r]);
        sums[2 * r + 1] = hn::MulAdd(value, high, sums[2 * r + 1]);
      }
    }
    alignas(64) std::array<Real, 2 * strip_rows * width> products;  // NOLINT(*-member-init): set just below
#pragma GCC unroll 24
    for (std::size_t at = 0; at < sums.size(); ++at) hn::Store(sums[at], tag, &products[at * width]);
    for (std::size_t at = 0; at < 2 * std::min(strip_rows, count_ - row); ++at) {
      if (const std::size_t own = j + at % 2 * width; own < table_.k) finish(row + at / 2, own, &products[at * width]);
    }
  }

  /// For one point, and a vector of centres.
  HWY_INLINE void finish(std::size_t row, std::size_t j, Real* products) {
    const Tag tag;
    constexpr Real most = DistanceTable::most_size<Real>;
    const auto size =
        hn::Add(hn::Set(tag, squares_[row]), hn::LoadU(tag, static_cast<const Real*>(table_.squares) + j));
    const auto squared = hn::Add(size, hn::Load(tag, products));
    const auto trusted = hn::And(hn::Ge(squared, hn::Mul(size, hn::Set(tag, DistanceTable::least_share<Real>))),
                                 hn::And(hn::Lt(size, hn::Set(tag, most)), hn::Gt(size, hn::Set(tag, 1 / most))));
    const auto distance = hn::Sqrt(hn::Min(squared, hn::Set(tag, static_cast<Real>(table_.most_squared()))));
    Real* to = distances_ + (first_ + row) * table_.k + j;
    if (j + width <= table_.k && hn::AllTrue(tag, trusted)) return hn::StoreU(distance, tag, to);
    hn::Store(hn::IfThenElse(trusted, distance, hn::Set(tag, -1)), tag, products);
    for (std::size_t at = 0; at < std::min(width, table_.k - j); ++at)
      to[at] = products[at] >= 0 ? products[at] : exact(first_ + row, j + at);
  }

  HWY_NOINLINE Real exact(std::size_t i, std::size_t j) {
    const double distance =
        points_.visit([&](const auto* x) HWY_ATTR { return table_.exact_distance(x + i * points_.d, j); });
    finite_ = finite_ && !std::isnan(distance);
    return static_cast<Real>(distance);
  }

  const Points& points_;
  const DistanceTable& table_;
  Real* distances_;
  Scratch<Real> values_;
  std::vector<Real> squares_;
  std::size_t first_ = 0;
  std::size_t count_ = 0;
  bool finite_ = true;
};

bool transform_slice(const Points& points, const DistanceTable& table, std::size_t first, std::size_t last,
                     void* distances) {
  const auto in_type = [&]<class Real>(Real* to) HWY_ATTR {
    RowBlock<Real> block(points, table, to);
    bool finite = true;
    for (; first < last && finite; first += block.room()) {
      check_stop();
      finite = block.transform(first, std::min(block.room(), last - first));
    }
    return finite;
  };
  return table.type == Element::float32 ? in_type(static_cast<float*>(distances))
                                        : in_type(static_cast<double*>(distances));
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(transform_slice);

bool transform(const Points& points, const DistanceTable& table, void* distances, int threads) {
  std::atomic<bool> finite = true;
  const Team team(threads, std::min(points.n / 12, points.n * (points.d + 16) * table.k / 0x80000), 1);
  for_slices(team, points.n, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    if (!HWY_DYNAMIC_DISPATCH(transform_slice)(points, table, first, last, distances)) finite = false;
  });
  return finite;
}

}  // namespace kmbench::engine::cpu
#endif
