// 1-D, any values: sort only the points that a boundary between clusters comes near.
//
// One pass totals the points in buckets of equal width. The rounds are rehearsed on those totals, guessing within a
// bucket, to learn which buckets the boundaries will cut. Those are opened: their points are taken out and sorted. The
// true rounds then add closed buckets to sorted points, and open more if a boundary meets a closed bucket after all. So
// a bad guess costs time, and never changes the answer. Where clusters may not be intervals, every point is sorted, and
// outliers.hpp corrects the sums.
#include <array>
#include <bit>
#include <numeric>

#include "library/core/native_types.hpp"
#include "library/core/simd.hpp"
#include "library/kmeans/cpu/bucket_totals.hpp"
#include "library/kmeans/cpu/intervals.hpp"
#include "library/kmeans/cpu/sorted_line.hpp"
#include "library/kmeans/cpu/strategies.hpp"
#include "library/kmeans/outliers.hpp"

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
  visit_native(points, [&]<class T>(const T* x) HWY_ATTR {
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

/// The number and the sum of the points below x, if those of its bucket are evenly spread.
std::pair<double, double> guess_below(const BucketTotals& totals, double x) {
  const Buckets& buckets = totals.buckets();
  const SumLayout& layout = totals.layout();
  std::array<std::int64_t, max_limbs + 1> sums;  // NOLINT(*-member-init): filled just below
  totals.sum_between(-HUGE_VAL, x, sums.data());
  const double place = buckets.place_of(x);
  const double share = place - std::floor(place);
  const double count = std::round(share * static_cast<double>(totals.count_in(buckets.of(x))));
  return {static_cast<double>(sums.at(layout.mass_at())) + count,
          round_limbs(sums.data(), 1, layout.format, layout.bases.front()) +
              count * (buckets.low + (place - share / 2) / buckets.scale)};
}

/// Opens the buckets within `margin` of any boundary of the rounds that are left. Nothing if the rehearsal breaks
/// off: it may cycle where the true rounds end, and must cost less than the sort that it saves.
std::optional<Marks> rehearse(const BucketTotals& totals, std::size_t margin, const Job& job, double gap) {
  std::vector<double> centres(job.state.centres, job.state.centres + job.k);
  std::vector<double> moves(job.k);
  Intervals intervals(job.k);
  Marks open(totals.buckets().count + 1);
  std::size_t rounds_left = job.points.n / (64 * job.k) + 1;
  for (Progress progress = *job.state.progress; progress.next == Next::round;) {
    if (rounds_left-- == 0 || !intervals.cut(centres.data(), gap)) return std::nullopt;
    for (const double boundary : intervals.boundaries()) {
      const std::size_t bucket = totals.buckets().of(boundary);
      std::fill(open.data() + bucket - std::min(bucket, margin),
                open.data() + std::min(bucket + margin + 1, open.size()), 1);
    }
    std::pair<double, double> before{0, 0};
    for (std::size_t rank = 0; rank < job.k; ++rank) {
      const auto [old, j] = intervals.centres[rank];
      const std::pair after = guess_below(totals, intervals.starts[rank + 1]);
      if (after.first > before.first)
        centres[j] = job.rules.coordinate((after.second - before.second) / (after.first - before.first));
      moves[j] = (centres[j] - old) * (centres[j] - old);
      before = after;
    }
    job.rules.close(progress, {moves.data(), job.k, std::ranges::max(moves) > 0});
  }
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

  [[nodiscard]] const BucketTotals& totals() const { return totals_; }

  /// The points of the open buckets.
  [[nodiscard]] SortedLine<T> sort(const Marks& open) const {
    const std::vector<std::size_t> places = places_for(open);
    return {take_out(open, places), places.back(), totals_.layout(), job_};
  }

  template <class Label>
  void label(const Intervals& intervals, Label* labels) const {
    const Buckets& buckets = totals_.buckets();
    std::vector<Label> table(buckets.count + 1);
    intervals.fill_table(table.data(), [&](double x) { return buckets.of(x); });
    Marks cut(table.size());
    for (const double boundary : intervals.boundaries()) cut[buckets.of(boundary)] = 1;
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

 private:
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

  const Job& job_;
  Team team_;
  Scratch<std::uint16_t> keys_;                    ///< each point's bucket
  std::vector<std::vector<std::int64_t>> tables_;  ///< each thread's totals
  BucketTotals totals_;
};

template <class T>
class SortedAssigner final : public Assigner {
 public:
  explicit SortedAssigner(const Job& job)
      : job_(job),
        layout_(job.layout != nullptr ? *job.layout : SumLayout(job.columns, job.points.n)),
        gap_(least_gap(job.columns.front(), job.host_centres())),
        intervals_(job.k) {
    if (!intervals_.cut(job.state.centres, gap_)) return;
    // A thread's totals must fit its cache, and cost less than its points.
    const std::size_t stride = layout_.stride();
    const Buckets buckets(job.columns.front(),
                          std::min({512 * job.k, job.points.n / (8 * stride) + 1, 0x8000 / stride}));
    column_.emplace(job, buckets, layout_);
    // With few buckets to a centre, the boundaries would cut most of them. A shard cannot tell where they will go.
    if (buckets.count >= 32 * job.k && !job.is_shard) margins_ = {16, 1};
  }

  void assign(const Step& step) override {
    outliers_.clear();
    if (intervals_.cut(job_.state.centres, gap_)) {
      while (step.summing && cuts_closed_bucket()) open_more();
    } else {
      if (closed_ || !line_) sort_all();
      if (!intervals_.cut(job_.state.centres, underflow_gap) || !list_outliers()) return job_.hand_over();
    }
    for (std::size_t rank = 0; step.summing && rank < job_.k; ++rank) {
      std::int64_t* sums = intervals_.sums_of(job_, rank);
      const double from = intervals_.starts[rank];
      const double to = intervals_.starts[rank + 1];
      std::fill_n(sums, layout_.stride(), 0);
      if (closed_) closed_->sum_between(from, to, sums);
      line_->add_between(from, to, sums);
      add_outliers(outliers_.data(), outliers_.size(), rank, layout_.anchors.data(), layout_.format.count, sums);
    }
  }

  void write_labels() override {
    const bool by_bucket = column_.has_value() && outliers_.empty();
    job_.labels.visit([&](auto* labels) { by_bucket ? column_->label(intervals_, labels) : label_each(labels); });
  }

 private:
  [[nodiscard]] const T* values() const { return static_cast<const T*>(job_.points.data); }

  [[nodiscard]] bool cuts_closed_bucket() const {
    const auto is_closed = [&](double x) { return closed_->count_in(closed_->buckets().of(x)) != 0; };
    return !line_ || (closed_ && std::ranges::any_of(intervals_.boundaries(), is_closed));
  }

  void open_more() {
    const std::optional<Marks> open =
        margins_.empty() ? std::nullopt : rehearse(column_->totals(), margins_.back(), job_, gap_);
    if (!open) return sort_all();
    margins_.pop_back();
    line_.reset();
    line_.emplace(column_->sort(*open));
    closed_.emplace(column_->totals().without(*open));
  }

  void sort_all() {
    line_.reset();
    closed_.reset();
    const std::size_t n = job_.points.n;
    auto copy = scratch<T>(n);
    for_row_slices(Team(job_.threads, n, 0x10000), n, 1,
                   [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
                     std::copy(values() + first, values() + last, &copy[first]);
                   });
    line_.emplace(std::move(copy), n, layout_, job_);
  }

  /// Lists those that do change their centre. A value in doubt is compared with every centre, one at a time, so if
  /// there are many it returns false: the general strategy then costs less.
  bool list_outliers() {
    const CutLine cut{intervals_.centres.data(), intervals_.starts.data(), job_.k};
    std::size_t doubtful = 0;
    const auto take = [&](const Outlier& outlier) {
      if (outlier.nearest != outlier.lies_in) outliers_.push_back(outlier);
      return ++doubtful <= 64 + job_.points.n / 64;
    };
    for (const SortedRun<T>& run : line_->runs()) {
      for (std::size_t rank = 0; rank <= cut.k; ++rank) {
        if (!cut.find_outliers(run, rank, take)) return false;
      }
    }
    return true;
  }

  template <class Label>
  void label_each(Label* labels) {
    std::ranges::sort(outliers_, {}, &Outlier::value);
    const std::size_t n = job_.points.n;
    const T* x = values();
    for_row_slices(Team(job_.threads, n, 8192), n, 1, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
      for (std::size_t i = first; i < last; ++i) labels[i] = static_cast<Label>(intervals_.label_of(x[i]));
      for (std::size_t i = first; i < last && !outliers_.empty(); ++i) {
        const auto found = std::ranges::lower_bound(outliers_, static_cast<double>(x[i]), {}, &Outlier::value);
        if (found != outliers_.end() && found->value == x[i])
          labels[i] = static_cast<Label>(intervals_.centres[found->nearest].index);
      }
    });
  }

  const Job& job_;
  SumLayout layout_;
  double gap_;
  Intervals intervals_;
  std::optional<BucketedColumn<T>> column_;  ///< none if the start's clusters may not be intervals
  std::vector<std::size_t> margins_;         ///< that are left to try, the last first
  std::optional<SortedLine<T>> line_;
  std::optional<BucketTotals> closed_;  ///< none once the line holds every point
  std::vector<Outlier> outliers_;
};

}  // namespace

std::unique_ptr<Assigner> sorted_assigner(const Job& job) {
  const ColumnRange& range = job.columns.front();
  if (!suits_sorting(job) || range.max - range.min < underflow_gap) return nullptr;
  if (job.points.type == Element::float32) return std::make_unique<SortedAssigner<float>>(job);
  return std::make_unique<SortedAssigner<double>>(job);
}

}  // namespace kmbench::engine::cpu
#endif
