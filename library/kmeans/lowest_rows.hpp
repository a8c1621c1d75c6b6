// The rows with the lowest keys, of any number that are offered.
#pragma once

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "library/core/shards.hpp"
#include "library/core/slices.hpp"
#include "library/kmeans/row_kernels.hpp"

namespace kmbench::engine {

inline std::vector<std::size_t> places_of(std::span<const KeyedRow> rows) {
  std::vector<std::size_t> places(rows.size());
  std::ranges::transform(rows, places.begin(), &KeyedRow::row);
  return places;
}

/// Leaves at most `count`, in the order that they had.
inline void keep_lowest(std::vector<KeyedRow>& rows, std::size_t count) {
  if (rows.size() <= count) return;
  std::vector<std::pair<double, std::size_t>> ranks(rows.size());
  std::ranges::transform(rows, ranks.begin(), &KeyedRow::rank);
  const auto first_out = ranks.begin() + static_cast<std::ptrdiff_t>(count);
  std::ranges::nth_element(ranks, first_out);
  std::erase_if(rows, [&](const KeyedRow& row) { return row.rank() >= *first_out; });
}

/// Rows are offered in the table's order, and kept in it. A key of infinity is never kept.
class LowestRows {
 public:
  LowestRows(std::size_t count, int threads) : count_(count), threads_(threads) {}

  /// Offers make(i, key) for each i below n whose key_of(i) could be among the lowest.
  template <class KeyOf, class Make>
  void offer(std::size_t n, const KeyOf& key_of, const Make& make) {
    const std::size_t before = kept_.size();
    const Bound sure{limit_, 0};
    const Bound guess = std::min(sure, likely_bound(n, key_of));
    collect(n, guess, key_of, make);
    if (guess != sure && kept_.size() - before < count_) {
      kept_.resize(before);
      collect(n, sure, key_of, make);
    }
    keep_lowest(kept_, count_);
    if (kept_.size() == count_) limit_ = std::ranges::max(kept_, {}, &KeyedRow::key).key;
  }

  /// Of all the ranks.
  std::vector<KeyedRow> finish(Shards* ranks) && {
    if (ranks != nullptr) kept_ = ranks->concatenate<KeyedRow>(kept_);
    keep_lowest(kept_, count_);
    return std::move(kept_);
  }

 private:
  /// A key, and a place among the rows on offer.
  using Bound = std::pair<double, std::size_t>;

  /// By a sample, somewhat more than `count` rows lie below it.
  template <class KeyOf>
  [[nodiscard]] Bound likely_bound(std::size_t n, const KeyOf& key_of) const {
    const std::size_t step = std::max(count_ / 128, n / 4096) + 1;
    const std::size_t place = count_ / step * 5 / 4 + 8;
    if (place >= n / step) return {limit_, 0};
    std::vector<Bound> sample;
    for (std::size_t i = 0; i < n; i += step) sample.emplace_back(key_of(i), i);
    std::ranges::nth_element(sample, sample.begin() + static_cast<std::ptrdiff_t>(place));
    return sample[place];
  }

  template <class KeyOf, class Make>
  void collect(std::size_t n, Bound bound, const KeyOf& key_of, const Make& make) {
    const Team team(threads_, n, 8192);
    std::vector<std::vector<KeyedRow>> found(team.parts);
    for_row_slices(team, n, 1, [&](std::size_t part, std::size_t first, std::size_t last) {
      // Copies, which the loop can keep in registers.
      const KeyOf own_key_of = key_of;
      const auto [limit, place] = bound;
      std::vector<KeyedRow> own = std::move(found[part]);
      own.reserve(std::min(last - first, 3 * count_ / 2 / team.parts));
      for (std::size_t i = first; i < last; ++i) {
        if (const double key = own_key_of(i); key <= limit && (key < limit || i < place)) own.push_back(make(i, key));
      }
      found[part] = std::move(own);
    });
    for (std::vector<KeyedRow>& own : found) {
      if (kept_.empty()) {
        kept_.swap(own);
      } else {
        kept_.insert(kept_.end(), own.begin(), own.end());
      }
    }
  }

  std::size_t count_;
  int threads_;
  double limit_ = std::numeric_limits<double>::infinity();  ///< a later row must have a lower key
  std::vector<KeyedRow> kept_;
};

}  // namespace kmbench::engine
