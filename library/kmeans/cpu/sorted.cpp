// 1-D, any values: sort only the points that a boundary between clusters comes near.
//
// One pass totals the points in buckets of equal width. The rounds are rehearsed on those totals, guessing within a
// bucket, to learn which buckets the boundaries will cut. Those are opened: their points are taken out and sorted. The
// true rounds then add closed buckets to sorted points, and stop if a boundary meets a closed bucket after all. So a
// bad guess costs time, and never changes the answer. Where clusters may not be intervals, stray_rounds.hpp goes on.
#include <array>
#include <bit>
#include <numeric>

#include "library/core/simd.hpp"
#include "library/kmeans/cpu/bucket_totals.hpp"
#include "library/kmeans/cpu/interval_rounds.hpp"
#include "library/kmeans/cpu/sorted_line.hpp"
#include "library/kmeans/cpu/strategies.hpp"
#include "library/kmeans/cpu/stray_rounds.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/kmeans/cpu/sorted.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

/// Writes each value's bucket to `keys`, and adds the values to `totals`. The loops that fill a block vectorise.
template <class T>
void total_values(const T* HWY_RESTRICT x, std::size_t n, const Buckets buckets, const SumLayout& layout,
                  std::uint16_t* HWY_RESTRICT keys, std::int64_t* HWY_RESTRICT totals) {
  constexpr std::size_t block = 256;
  const std::size_t stride = layout.stride();
  std::array<double, block> rest{};
  std::array<std::int64_t, block> taken{};
  for (std::size_t first = 0; first < n; first += block) {
    const std::size_t size = std::min(block, n - first);
    for (std::size_t i = 0; i < size; ++i) {
      rest[i] = x[first + i];
      keys[first + i] = static_cast<std::uint16_t>(static_cast<std::int32_t>(buckets.place_of_point(rest[i])));
    }
    std::int64_t left = 1;
    for (std::size_t limb = stride - 1; limb-- > 0 && left != 0;) {
      const double anchor = layout.anchors[limb];
      left = 0;
      for (std::size_t i = 0; i < size; ++i) {
        taken[i] = take_limb(rest[i], anchor);
        left |= bits_of(rest[i]);
      }
      // The highest limb lies next to the count.
      const std::int64_t counted = limb + 2 == stride ? 1 : 0;
#pragma GCC unroll 4
      for (std::size_t i = 0; i < size; ++i) {
        std::int64_t* total = totals + keys[first + i] * stride + limb;
        total[0] += taken[i];
        total[1] += counted;
      }
    }
  }
}

void total_slice(const Points& points, std::size_t first, std::size_t last, const Buckets& buckets,
                 const SumLayout& layout, std::uint16_t* keys, std::int64_t* totals) {
  points.visit([&]<class T>(const T* x) HWY_ATTR {
    if constexpr (!std::is_integral_v<T>) total_values(x + first, last - first, buckets, layout, keys + first, totals);
  });
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(total_slice);

namespace {

/// 1 or 0 for each bucket.
using Marks = std::vector<std::uint8_t>;

/// Takes the points of a bucket to be evenly spread.
struct GuessedLine {
  const BucketTotals& totals;

  [[nodiscard]] IntervalTotal between(double from, double to) const {
    const IntervalTotal whole = totals.between(from, to).rounded(totals.layout());
    const IntervalTotal before = share_below(from);
    const IntervalTotal after = share_below(to);
    return {whole.count + after.count - before.count, whole.sum + after.sum - before.sum};
  }

  [[nodiscard]] IntervalTotal share_below(double x) const {
    const Buckets& buckets = totals.buckets();
    const double place = buckets.place_of(x);
    const double share = place - std::floor(place);
    const double count = std::round(share * static_cast<double>(totals.count_in(buckets.of(x))));
    return {static_cast<std::size_t>(count), count * (buckets.low + (place - share / 2) / buckets.scale)};
  }
};

template <class T>
struct MixedLine {
  const BucketTotals& closed;
  const SortedLine<T>& open;

  [[nodiscard]] IntervalTotal between(double from, double to) const {
    return open.between(from, to, closed.between(from, to));
  }
};

std::span<const double> boundaries(const Intervals& intervals) {
  return std::span(intervals.starts).subspan(1, intervals.centres.size() - 1);
}

/// Opens the buckets within `margin` of any boundary of the rounds that are left. Nothing if the rehearsal breaks
/// off: it may cycle where the true rounds end, and must cost less than the sort that it saves.
std::optional<Marks> rehearse(const BucketTotals& totals, std::size_t margin, Job job, KMeansAnswer rehearsal) {
  job.restart.reset();  // these rounds are no progress
  std::vector<double> centres(rehearsal.centres.begin(), rehearsal.centres.end());
  rehearsal.centres = centres;
  Marks open(totals.buckets().count + 1);
  std::size_t rounds_left = job.points.n / (64 * job.k());
  const auto open_near = [&](const Intervals& intervals) {
    for (const double boundary : boundaries(intervals)) {
      const std::size_t bucket = totals.buckets().of(boundary);
      std::fill(open.data() + bucket - std::min(bucket, margin),
                open.data() + std::min(bucket + margin + 1, open.size()), 1);
    }
    return rounds_left-- > 0;
  };
  job.empty = EmptyClusters::keep;
  if (!run_interval_rounds(GuessedLine{totals}, job, rehearsal, open_near)) return std::nullopt;
  return open;
}

/// Each thread's totals. Writes each point's bucket to `keys`.
std::vector<std::vector<std::int64_t>> total_slices(const Points& points, const Team& team, const Buckets& buckets,
                                                    const SumLayout& layout, std::uint16_t* keys) {
  std::vector<std::vector<std::int64_t>> tables(team.parts);
  for_row_slices(team, points.n, 1, [&](std::size_t part, std::size_t first, std::size_t last) {
    tables[part].resize(buckets.count * layout.stride());
    HWY_DYNAMIC_DISPATCH(total_slice)(points, first, last, buckets, layout, keys, tables[part].data());
  });
  return tables;
}

template <class T>
class BucketedColumn {
 public:
  BucketedColumn(const Job& job, const Buckets& buckets, const SumLayout& layout)
      : job_(job),
        team_(job.threads, job.points.n, std::max<std::size_t>(8192, buckets.count * layout.stride())),
        keys_(scratch<std::uint16_t>(job.points.n)),
        tables_(total_slices(job.points, team_, buckets, layout, keys_.get())),
        totals_(buckets, layout, tables_, team_) {}

  /// Returns false if the clusters may not be intervals.
  bool cluster(KMeansAnswer& answer) const {
    const std::size_t buckets = totals_.buckets().count;
    // With few buckets to a centre, the boundaries would cut most of them.
    if (buckets >= 32 * job_.k()) {
      for (const std::size_t margin : {1U, 16U}) {
        const std::optional<Marks> open = rehearse(totals_, margin, job_, answer);
        if (!open) break;
        if (cluster_with(*open, answer)) return true;
      }
    }
    return cluster_with(Marks(buckets + 1, 1), answer);
  }

 private:
  /// Returns whether it got to the end of the rounds, and labelled the points.
  bool cluster_with(const Marks& open, KMeansAnswer& answer) const {
    const std::vector<std::size_t> places = places_for(open);
    const SortedLine<T> sorted(take_out(open, places), places.back(), totals_.layout(), job_);
    const BucketTotals closed = totals_.without(open);
    const auto cuts_no_closed_bucket = [&](const Intervals& intervals) {
      return std::ranges::all_of(boundaries(intervals),
                                 [&](double x) { return closed.count_in(closed.buckets().of(x)) == 0; });
    };
    const auto intervals = run_interval_rounds(MixedLine<T>{closed, sorted}, job_, answer, cuts_no_closed_bucket);
    if (intervals) answer.labels.visit([&](auto* labels) { label(*intervals, labels); });
    return intervals.has_value();
  }

  [[nodiscard]] const T* values() const { return static_cast<const T*>(job_.points.data); }

  /// Where each thread's points of the open buckets go, and then their number.
  [[nodiscard]] std::vector<std::size_t> places_for(const Marks& open) const {
    const std::size_t stride = totals_.layout().stride();
    std::vector<std::size_t> places(team_.parts + 1);
    for (std::size_t bucket = 0; bucket < totals_.buckets().count; ++bucket) {
      for (std::size_t part = 0; open[bucket] != 0 && part < team_.parts; ++part)
        places[part + 1] += static_cast<std::size_t>(tables_[part][(bucket + 1) * stride - 1]);
    }
    std::partial_sum(places.begin(), places.end(), places.begin());
    return places;
  }

  /// Calls visit(i) for the points of a slice whose bucket is marked. Most are not, and cost no branch and no store.
  template <class Visit>
  void for_marked(const Marks& marks, std::size_t first, std::size_t last, const Visit& visit) const {
    constexpr std::size_t block = 32;
    const std::uint8_t* marked = marks.data();
    const std::uint16_t* keys = keys_.get();
    for (; first + block <= last; first += block) {
      std::uint32_t found = 0;
#pragma GCC unroll 32
      for (std::size_t i = 1; i <= block; ++i) found = 2 * found + marked[keys[first + block - i]];
      for (; found != 0; found &= found - 1) visit(first + static_cast<std::size_t>(std::countr_zero(found)));
    }
    for (; first < last; ++first) {
      if (marked[keys[first]] != 0) visit(first);
    }
  }

  [[nodiscard]] Scratch<T> take_out(const Marks& open, const std::vector<std::size_t>& places) const {
    auto taken = scratch<T>(places.back());
    std::vector<std::size_t> next = places;
    for_row_slices(team_, job_.points.n, 1, [&](std::size_t part, std::size_t first, std::size_t last) {
      T* to = &taken[next[part]];
      for_marked(open, first, last, [&to, x = values()](std::size_t i) { *to++ = x[i]; });
      next[part] = static_cast<std::size_t>(to - taken.get());
    });
    return taken;
  }

  template <class Label>
  void label(const Intervals& intervals, Label* labels) const {
    const Buckets& buckets = totals_.buckets();
    std::vector<Label> table(buckets.count + 1);
    intervals.fill_table(table.data(), [&](double x) { return buckets.of(x); });
    Marks cut(table.size());
    for (const double boundary : boundaries(intervals)) cut[buckets.of(boundary)] = 1;
    const std::size_t n = job_.points.n;
    for_row_slices(Team(job_.threads, n, 8192), n, 1, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
      const Label* HWY_RESTRICT lookup = table.data();
      const std::uint16_t* HWY_RESTRICT keys = keys_.get();
      Label* to = labels;
#pragma GCC unroll 8
      for (std::size_t i = first; i < last; ++i) to[i] = lookup[keys[i]];
      for_marked(cut, first, last, [&](std::size_t i) { to[i] = static_cast<Label>(intervals.label_of(values()[i])); });
    });
  }

  const Job& job_;
  Team team_;
  Scratch<std::uint16_t> keys_;                    ///< each point's bucket
  std::vector<std::vector<std::int64_t>> tables_;  ///< each thread's totals
  BucketTotals totals_;
};

}  // namespace

bool cluster_sorted(const Job& job, KMeansAnswer& answer) {
  const ColumnRange& range = job.columns.front();
  if (!suits_sorting(job)) return false;
  if (range.max - range.min < underflow_gap) return false;
  const bool are_intervals = Intervals(answer.centres).cut(least_gap(range, job.start));
  // A thread's totals must fit its cache, and cost less than its points.
  const std::size_t n = job.points.n;
  const SumLayout layout({&range, 1}, n);
  const std::size_t stride = layout.stride();
  const Buckets buckets(range, std::min({512 * job.k(), n / (8 * stride) + 1, 0x8000 / stride}));
  return job.points.visit([&]<class T>(const T* x) {
    if constexpr (std::is_integral_v<T>) {
      return false;
    } else {
      if (are_intervals && BucketedColumn<T>(job, buckets, layout).cluster(answer)) return true;
      return run_stray_rounds(x, layout, job, answer);
    }
  });
}

}  // namespace kmbench::engine::cpu
#endif
