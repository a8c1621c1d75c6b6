// The rows with the lowest keys, of any number that are offered in any order.
#pragma once

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "library/core/ranks.hpp"
#include "library/core/slices.hpp"

namespace kmbench::engine {

struct KeyedRow {
  double key;
  std::size_t row;  ///< among all the ranks'
  std::size_t label;
  double weight;
  double distance;
};

/// A tie goes to the lowest row, and a key of infinity is never kept.
class LowestRows {
 public:
  LowestRows(std::size_t count, int threads) : count_(count), threads_(threads) {}

  /// Offers make(i) for each i below n whose key_of(i) could still be among the lowest.
  template <class KeyOf, class Make>
  void offer(std::size_t n, const KeyOf& key_of, const Make& make) {
    // Each stage is a few times as long as all before it, and so adds a few times `count` rows.
    for (std::size_t done = 0; done < n;) {
      const std::size_t size = std::min({n - done, std::max({3 * seen_, 2 * count_, least_stage}), most_stage});
      const Team team(threads_, size, least_stage);
      std::vector<std::vector<KeyedRow>> found(team.parts);
      for_slices(team, size, [&](std::size_t part, std::size_t first, std::size_t last) {
        // Copies, which the loop can keep in registers.
        const KeyOf own_key_of = key_of;
        const double limit = limit_;
        std::vector<KeyedRow> own;
        for (std::size_t i = done + first, end = done + last; i < end; ++i) {
          if (const double key = own_key_of(i); key <= limit) own.push_back(make(i, key));
        }
        found[part] = std::move(own);
      });
      for (const std::vector<KeyedRow>& own : found) kept_.insert(kept_.end(), own.begin(), own.end());
      prune();
      done += size;
      seen_ += size;
    }
  }

  /// Of all the ranks, from the lowest on.
  std::vector<KeyedRow> finish(Ranks* ranks) && {
    if (ranks != nullptr) kept_ = ranks->concatenate<KeyedRow>(kept_);
    prune();
    std::ranges::sort(kept_, Lower());
    return std::move(kept_);
  }

 private:
  static constexpr std::size_t least_stage = 4096;
  static constexpr std::size_t most_stage = std::size_t{1} << 20;

  struct Lower {
    bool operator()(const KeyedRow& a, const KeyedRow& b) const {
      return std::tie(a.key, a.row) < std::tie(b.key, b.row);
    }
  };

  void prune() {
    if (kept_.size() <= count_) return;
    const auto last = kept_.begin() + static_cast<std::ptrdiff_t>(count_) - 1;
    std::ranges::nth_element(kept_, last, Lower());
    limit_ = last->key;
    kept_.resize(count_);
  }

  std::size_t count_;
  int threads_;
  std::size_t seen_ = 0;
  double limit_ = std::numeric_limits<double>::max();
  std::vector<KeyedRow> kept_;
};

}  // namespace kmbench::engine
