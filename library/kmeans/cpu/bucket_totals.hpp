// A column's points, totalled exactly in buckets of equal width.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "library/kmeans/cpu/sorted_line.hpp"

namespace kmbench::engine::cpu {

/// No rounding here reverses the order of two values. So a point in a lower bucket than x is below x, and one in a
/// higher bucket is above it. Bucket `count` takes the values beyond the column's greatest, and so holds no point.
struct Buckets {
  double low;
  double high;
  double scale;
  std::size_t count;

  Buckets(const ColumnRange& range, std::size_t how_many)
      : low(range.min), high(range.max), scale((static_cast<double>(how_many) - 0.5) / (high - low)), count(how_many) {}

  /// The bucket's number, and how far into it.
  [[nodiscard]] double place_of_point(double x) const { return (x - low) * scale; }
  [[nodiscard]] double place_of(double x) const {
    return x > high ? static_cast<double>(count) : place_of_point(std::max(x, low));
  }
  [[nodiscard]] std::size_t of(double x) const { return static_cast<std::size_t>(place_of(x)); }
};

class BucketTotals {
 public:
  /// Each table is [bucket][SumLayout::stride].
  BucketTotals(const Buckets& buckets, const SumLayout& layout, std::span<const std::vector<std::int64_t>> tables,
               const Team& team)
      : BucketTotals(buckets, layout) {
    const std::size_t stride = layout_.stride();
    for_slices(team, buckets_.count * stride, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
      for (const std::vector<std::int64_t>& table : tables) {
        for (std::size_t at = first; at < last; ++at) below_[stride + at] += table[at];
      }
    });
    for (std::size_t at = stride; at < below_.size(); ++at) below_[at] += below_[at - stride];
  }

  /// The same, with the buckets emptied whose mark is 1.
  [[nodiscard]] BucketTotals without(std::span<const std::uint8_t> marks) const {
    const std::size_t stride = layout_.stride();
    BucketTotals rest(buckets_, layout_);
    for (std::size_t limb = 0; limb < stride; ++limb) {
      std::int64_t total = 0;
      for (std::size_t bucket = 0, at = limb; bucket < marks.size(); ++bucket, at += stride) {
        total += (1 - marks[bucket]) * (below_[at + stride] - below_[at]);
        rest.below_[at + stride] = total;
      }
    }
    return rest;
  }

  /// Writes the sums of the buckets from that of `from` up to, but without, that of `to`.
  void sum_between(double from, double to, std::int64_t* sums) const {
    const std::size_t stride = layout_.stride();
    const std::int64_t* first = &below_[buckets_.of(from) * stride];
    const std::int64_t* last = &below_[buckets_.of(to) * stride];
    for (std::size_t at = 0; at < stride; ++at) sums[at] = last[at] - first[at];
  }

  [[nodiscard]] std::size_t count_in(std::size_t bucket) const { return count_below(bucket + 1) - count_below(bucket); }
  [[nodiscard]] const Buckets& buckets() const { return buckets_; }
  [[nodiscard]] const SumLayout& layout() const { return layout_; }

 private:
  BucketTotals(const Buckets& buckets, SumLayout layout)
      : buckets_(buckets), layout_(std::move(layout)), below_((buckets.count + 2) * layout_.stride()) {}

  [[nodiscard]] std::size_t count_below(std::size_t bucket) const {
    return static_cast<std::size_t>(below_[(bucket + 1) * layout_.stride() - 1]);
  }

  Buckets buckets_;
  SumLayout layout_;
  std::vector<std::int64_t> below_;  ///< [bucket][SumLayout::stride]: the totals of all earlier buckets
};

}  // namespace kmbench::engine::cpu
