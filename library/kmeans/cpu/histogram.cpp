// `histogram`, for one column whose values lie on a grid of up to 65,536 steps. One pass counts each value. Clusters
// are intervals (intervals.hpp), so a round reads each cluster's sum from the running totals of the counts, and visits
// no point. A last pass labels the points through a table.
//
// It hands over if two centres nearly coincide, since the clusters may then not be intervals.
#include <array>

#include "library/core/native_types.hpp"
#include "library/core/scratch.hpp"
#include "library/core/simd.hpp"
#include "library/core/slices.hpp"
#include "library/kmeans/cpu/intervals.hpp"
#include "library/kmeans/cpu/strategies.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/kmeans/cpu/histogram.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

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

/// Bytes are counted two at a time, which halves the stores. Neighbouring pixels are alike, so few pairs occur and they
/// stay in the cache; and four tables take turns, so that a flat area does not wait on one counter.
void count_bins(const std::uint8_t* HWY_RESTRICT bytes, std::size_t n, std::uint32_t* HWY_RESTRICT counts) {
  constexpr std::size_t tables = 4;
  constexpr std::size_t size = 0x10000 + 16 * 17;
  std::size_t done = 0;
  if (n >= 16 * tables * size) {
    std::vector<std::uint32_t> pairs(tables * size);
    for (; done + 2 * tables <= n; done += 2 * tables) {
      for (std::size_t table = 0; table < tables; ++table) {
        std::uint16_t pair = 0;
        std::memcpy(&pair, bytes + done + 2 * table, sizeof pair);
        ++pairs[table * size + pair];
      }
    }
    for (std::size_t at = 0; at < pairs.size(); ++at) {
      counts[at % size & 0xff] += pairs[at];
      counts[at % size >> 8 & 0xff] += pairs[at];
    }
  }
  count_bins<std::uint8_t>(bytes + done, n - done, counts);
}

/// Labels whole vectors of bytes by stepping through the places where the table changes, and returns how many it did.
std::size_t label_bytes(const std::uint8_t* HWY_RESTRICT x, std::size_t n, const std::uint8_t* table,
                        std::uint8_t* HWY_RESTRICT labels) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<std::int8_t> tag;
  const std::size_t lanes = hn::Lanes(tag);
  // The comparison is signed, so levels are moved down by 128. Each step flips the bits in which two labels differ.
  std::vector<std::array<std::int8_t, 2>> steps;
  for (int level = 0; level < 255; ++level) {
    const auto flips = static_cast<std::int8_t>(table[level] ^ table[level + 1]);
    if (flips != 0) steps.push_back({static_cast<std::int8_t>(level - 128), flips});
  }
  if (steps.size() > lanes) return 0;
  std::size_t done = 0;
  for (; done + 4 * lanes <= n; done += 4 * lanes) {
    std::array<hn::Vec<decltype(tag)>, 4> values{};
    std::array<hn::Vec<decltype(tag)>, 4> found{};
    for (std::size_t v = 0; v < 4; ++v) {
      values[v] =
          hn::Xor(hn::LoadU(tag, reinterpret_cast<const std::int8_t*>(x + done + v * lanes)), hn::Set(tag, -128));
      found[v] = hn::Set(tag, static_cast<std::int8_t>(table[0]));
    }
    for (const auto& step : steps) {
      for (std::size_t v = 0; v < 4; ++v)
        found[v] =
            hn::Xor(found[v], hn::IfThenElseZero(hn::Gt(values[v], hn::Set(tag, step[0])), hn::Set(tag, step[1])));
    }
    for (std::size_t v = 0; v < 4; ++v)
      hn::StoreU(found[v], tag, reinterpret_cast<std::int8_t*>(labels + done + v * lanes));
  }
  return done;
}

void count_slice(const Points& points, std::size_t first, std::size_t last, const ValueGrid& grid, std::uint16_t* bins,
                 std::uint32_t* counts) {
  std::fill_n(counts, grid.bins, 0);
  visit_native(points, [&](const auto* x) HWY_ATTR {
    if constexpr (std::is_integral_v<Pointee<decltype(x)>>) {
      count_bins(x + first, last - first, counts);
    } else {
      count_values(x + first, last - first, grid, bins + first, counts);
    }
  });
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(count_slice);
HWY_EXPORT(label_bytes);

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
void label_bins(const Bin* bins, const ValueGrid& grid, const Intervals& intervals, const Job& job, const Team& team,
                Label* labels) {
  const auto table = scratch<Label>(grid.bins);
  intervals.fill_table(table.get(), [&](double x) { return grid.bins_below(x); });
  for_row_slices(team, job.points.n, 1, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    const Label* HWY_RESTRICT lookup = table.get();
    const Bin* HWY_RESTRICT from = bins;
    Label* HWY_RESTRICT to = labels;
    if constexpr (sizeof(Bin) == 1 && sizeof(Label) == 1)
      first += HWY_DYNAMIC_DISPATCH(label_bytes)(from + first, last - first, lookup, to + first);
#pragma GCC unroll 4
    for (std::size_t i = first; i < last; ++i) to[i] = lookup[from[i]];
  });
}

class HistogramAssigner final : public Assigner {
 public:
  HistogramAssigner(const Job& job, const ValueGrid& grid)
      : job_(job),
        grid_(grid),
        // Each thread clears and merges a histogram of its own, which must not cost more than its share of the points.
        team_(job.threads, job.points.n, std::max<std::size_t>(8192, grid.bins)),
        bins_(scratch<std::uint16_t>(is_whole(job.points.type) ? 0 : job.points.n)),
        gap_(least_gap(job.columns.front(), job.host_centres())),
        intervals_(job.k) {
    if (job.layout == nullptr && is_whole(job.points.type)) return;
    const auto counts = scratch<std::uint32_t>(team_.parts * grid.bins);
    for_slices(team_, job.points.n, [&](std::size_t part, std::size_t first, std::size_t last) {
      HWY_DYNAMIC_DISPATCH(count_slice)(job.points, first, last, grid, bins_.get(), &counts[part * grid.bins]);
    });
    below_ = prefix_totals(counts.get(), team_.parts, grid.bins);
  }

  void assign(const Step& step) override {
    if (!intervals_.cut(job_.state.centres, gap_)) return job_.hand_over();
    const HistogramLine line{grid_, below_.get()};
    for (std::size_t rank = 0; step.summing && rank < job_.k; ++rank) {
      line.sum_between(intervals_.starts[rank], intervals_.starts[rank + 1], job_.layout->format,
                       job_.layout->bases.front(), intervals_.sums_of(job_, rank));
    }
  }

  void write_labels() override {
    job_.labels.visit([&](auto* labels) {
      visit_native(job_.points, [&]<class T>(const T* x) {
        if constexpr (std::is_integral_v<T>) {
          label_bins(x, grid_, intervals_, job_, team_, labels);
        } else {
          label_bins(bins_.get(), grid_, intervals_, job_, team_, labels);
        }
      });
    });
  }

 private:
  const Job& job_;
  ValueGrid grid_;
  Team team_;
  Scratch<std::uint16_t> bins_;  ///< of floating-point values
  Scratch<HistogramLine::Prefix> below_;
  double gap_;
  Intervals intervals_;
};

}  // namespace

std::unique_ptr<Assigner> histogram_assigner(const Job& job) {
  const std::optional<ValueGrid> grid = ValueGrid::of(job.columns.front());
  return grid ? std::make_unique<HistogramAssigner>(job, *grid) : nullptr;
}

}  // namespace kmbench::engine::cpu
#endif
