// 1-D, values on a grid: count each value once, cluster the histogram, and label the points through a table.
#include <array>

#include "impls/tuned/cpu/interval_rounds.hpp"
#include "impls/tuned/cpu/simd.hpp"
#include "impls/tuned/cpu/strategies.hpp"
#include "impls/tuned/cpu/team.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "impls/tuned/cpu/histogram.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::tuned::cpu::HWY_NAMESPACE {

/// Counts floating-point values, and keeps each one's bin for the labelling. The first loop vectorises.
template <class T>
void count_values(const T* HWY_RESTRICT x, std::size_t n, ValueGrid grid, std::uint16_t* HWY_RESTRICT bins,
                  std::uint32_t* HWY_RESTRICT counts) {
  constexpr std::size_t block = 512;
  for (std::size_t first = 0; first < n; first += block) {
    const std::size_t last = std::min(n, first + block);
    for (std::size_t i = first; i < last; ++i) bins[i] = static_cast<std::uint16_t>(grid.bin(x[i]));
#pragma GCC unroll 4
    for (std::size_t i = first; i < last; ++i) ++counts[bins[i]];
  }
}

/// A whole number is its own bin.
template <class T>
void count_bins(const T* HWY_RESTRICT bins, std::size_t n, std::uint32_t* HWY_RESTRICT counts) {
#pragma GCC unroll 4
  for (std::size_t i = 0; i < n; ++i) ++counts[bins[i]];
}

void count_slice(const Points& points, std::size_t first, std::size_t last, const ValueGrid& grid, std::uint16_t* bins,
                 std::uint32_t* counts) {
  std::fill_n(counts, grid.bins, 0);
  points.visit([&](const auto* x) HWY_ATTR {
    if constexpr (std::is_integral_v<Pointee<decltype(x)>>) {
      count_bins(x + first, last - first, counts);
    } else {
      count_values(x + first, last - first, grid, bins + first, counts);
    }
  });
}

}  // namespace kmbench::tuned::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::tuned::cpu {

HWY_EXPORT(count_slice);

namespace {

/// Adds up the threads' histograms into prefix totals.
Scratch<HistogramLine::Prefix> prefix_totals(std::uint32_t* counts, std::size_t parts, std::size_t bins) {
  for (std::size_t part = 1; part < parts; ++part) {
    for (std::size_t bin = 0; bin < bins; ++bin) counts[bin] += counts[part * bins + bin];
  }
  auto below = scratch<HistogramLine::Prefix>(bins + 1);
  HistogramLine::Prefix total{0, 0};
  for (std::size_t bin = 0; bin < bins; ++bin) {
    below[bin] = total;
    total.count += counts[bin];
    total.moment += counts[bin] * bin;
  }
  below[bins] = total;
  return below;
}

template <class Bin, class Label>
void label_bins(const Bin* bins, const ValueGrid& grid, const Intervals& intervals, const KMeansJob& job, int parts,
                Label* labels) {
  const auto table = scratch<Label>(grid.bins);
  for (std::size_t rank = 0; rank < job.k(); ++rank) {
    std::fill(table.get() + grid.bins_below(intervals.starts[rank]),
              table.get() + grid.bins_below(intervals.starts[rank + 1]),
              static_cast<Label>(intervals.centres[rank].index));
  }
  for_slices(parts, job.points.n, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    const Label* HWY_RESTRICT lookup = table.get();
    const Bin* HWY_RESTRICT from = bins;
    Label* HWY_RESTRICT to = labels;
#pragma GCC unroll 4
    for (std::size_t i = first; i < last; ++i) to[i] = lookup[from[i]];
  });
}

}  // namespace

bool cluster_histogram(const KMeansJob& job, const ColumnRange& range, const ValueGrid& grid, KMeansAnswer& answer) {
  const Points& points = job.points;
  // Each thread clears and merges a histogram of its own, which must not cost more than its share of the points.
  const int parts = team_size(job.threads, points.n, std::max<std::size_t>(8192, grid.bins));
  const auto counts = scratch<std::uint32_t>(static_cast<std::size_t>(parts) * grid.bins);
  const auto bins = scratch<std::uint16_t>(is_whole(points.type) ? 0 : points.n);
  for_slices(parts, points.n, [&](std::size_t part, std::size_t first, std::size_t last) {
    HWY_DYNAMIC_DISPATCH(count_slice)(points, first, last, grid, bins.get(), &counts[part * grid.bins]);
  });
  const auto below = prefix_totals(counts.get(), static_cast<std::size_t>(parts), grid.bins);

  const auto intervals = run_interval_rounds(HistogramLine{grid, below.get()}, job, range, answer);
  if (!intervals) return false;
  answer.labels.visit([&](auto* labels) {
    if (points.type == Element::uint8) {
      label_bins(static_cast<const std::uint8_t*>(points.data), grid, *intervals, job, parts, labels);
    } else {
      const void* wide = points.type == Element::uint16 ? points.data : bins.get();
      label_bins(static_cast<const std::uint16_t*>(wide), grid, *intervals, job, parts, labels);
    }
  });
  return true;
}

}  // namespace kmbench::tuned::cpu
#endif
