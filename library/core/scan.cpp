// Each column's least and greatest value and its finest bit, in one vectorised pass.
#include "library/core/scan.hpp"

#include <numeric>

#include "library/core/simd.hpp"
#include "library/core/slices.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/core/scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "library/core/load_values-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// The worth of each lane's lowest set bit; infinity for zero.
template <class D>
HWY_INLINE hn::Vec<D> finest_bit(D tag, hn::Vec<D> x) {
  using T = hn::TFromD<D>;
  const hn::RebindToUnsigned<D> bits_tag;
  const auto infinity = hn::Set(tag, std::numeric_limits<T>::infinity());
  const auto magnitude = hn::Abs(x);
  const auto bits = hn::BitCast(bits_tag, magnitude);
  const auto cleared = hn::BitCast(tag, hn::And(bits, hn::Sub(bits, hn::Set(bits_tag, 1))));
  const auto power_of_two = hn::Eq(hn::And(magnitude, infinity), magnitude);
  const auto finest = hn::Sub(magnitude, hn::IfThenZeroElse(power_of_two, cleared));
  return hn::IfThenElse(hn::Eq(magnitude, hn::Zero(tag)), infinity, finest);
}

/// A group of a few rows is a whole number of vectors, and lane l of vector v always holds column (v * lanes + l) % d.
/// So whole vectors are reduced, whatever d is, and the lanes sorted into columns at the end.
template <class T>
void scan_rows(const T* x, std::size_t n, std::size_t d, ColumnRange* columns) {
  using Real = std::conditional_t<is_half_v<T>, float, T>;
  const hn::ScalableTag<Real> tag;
  const std::size_t lanes = hn::Lanes(tag);
  const std::size_t group = std::lcm(lanes, d);
  constexpr Real infinity = std::numeric_limits<Real>::infinity();
  std::vector<Real> lows(group, infinity);
  std::vector<Real> highs(group, -infinity);
  std::vector<Real> finests(group, infinity);

  const auto scan_groups = [&](const T* first, std::size_t count) HWY_ATTR {
    for (std::size_t v = 0; v < group; v += lanes) {
      auto low = hn::LoadU(tag, &lows[v]);
      auto high = hn::LoadU(tag, &highs[v]);
      auto finest = hn::LoadU(tag, &finests[v]);
      for (std::size_t g = 0; g < count; ++g) {
        const auto values = load_values(tag, first + g * group + v);
        low = hn::Min(low, values);
        high = hn::Max(high, hn::IfThenElse(hn::IsNaN(values), hn::Set(tag, infinity), values));
        finest = hn::Min(finest, finest_bit(tag, values));
      }
      hn::StoreU(low, tag, &lows[v]);
      hn::StoreU(high, tag, &highs[v]);
      hn::StoreU(finest, tag, &finests[v]);
    }
  };
  const std::size_t groups = n * d / group;
  const std::size_t in_cache = std::max<std::size_t>(4, 1024 / group);
  for (std::size_t g = 0; g < groups; g += in_cache) scan_groups(x + g * group, std::min(in_cache, groups - g));

  // The last rows, made up to a group with copies of the first.
  std::vector<T> rest(x + groups * group, x + n * d);
  while (rest.size() < group) rest.insert(rest.end(), x, x + d);
  scan_groups(rest.data(), 1);

  for (std::size_t at = 0; at < group; ++at) columns[at % d].merge({lows[at], highs[at], finests[at]});
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

void scan_slice(const Points& points, std::size_t first, std::size_t last, ColumnRange* columns) {
  points.visit([&]<class T>(const T* x) HWY_ATTR {
    if constexpr (std::is_integral_v<T>) {
      std::fill_n(columns, points.d, range_of_type<T>());
    } else {
      scan_rows(x + first * points.d, last - first, points.d, columns);
    }
  });
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(scan_slice);
HWY_EXPORT(target_name);

const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

std::vector<ColumnRange> scan_columns(const Points& points, int threads) {
  const std::size_t d = points.d;
  const Team team(is_whole(points.type) ? 1 : threads, points.n, std::max<std::size_t>(1, 8192 / d));
  std::vector<ColumnRange> columns(team.parts * d);
  for_row_slices(team, points.n, d, [&](std::size_t part, std::size_t first, std::size_t last) {
    HWY_DYNAMIC_DISPATCH(scan_slice)(points, first, last, &columns[part * d]);
  });
  for (std::size_t at = d; at < columns.size(); ++at) columns[at % d].merge(columns[at]);
  columns.resize(d);
  return columns;
}

}  // namespace kmbench::engine::cpu
#endif
