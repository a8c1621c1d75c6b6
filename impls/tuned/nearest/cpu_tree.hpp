// Points in spatial order, eight to a leaf, under a tree of boxes with eight children to a node. All is float64, laid
// out so that one row of eight is one or two vectors.
#pragma once

#include <algorithm>
#include <vector>

#include "impls/tuned/cpu/scratch.hpp"
#include "impls/tuned/cpu/slices.hpp"
#include "kmbench/points.hpp"

namespace kmbench::tuned::cpu {

class BoxTree {
 public:
  static constexpr std::size_t fan = 8;

  BoxTree(const Points& points, const std::uint64_t* order, int threads) : d_(points.d) {
    const std::size_t leaves = (points.n + fan - 1) / fan;
    points_ = scratch<double>(leaves * fan * (d_ + 1));
    for (std::size_t count = leaves; levels_.empty() || count > 1; count = (count + fan - 1) / fan) {
      levels_.push_back({count, scratch<double>((count + fan) * (2 * d_ + 1))});
      if (count <= fan) break;
    }
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      const std::size_t count = levels_[level].count;
      // A short group is made up with copies of its last node.
      for_slices(count > 512 ? threads : 1, (count + fan - 1) / fan * fan,
                 [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
                   for (std::size_t node = first; node < last; ++node) {
                     if (level == 0 && node < count) fill_leaf(points, order, node);
                     if (node < count) enclose(level, node, node);
                   }
                 });
      for (std::size_t node = count; node % fan != 0; ++node) enclose(level, count - 1, node);
    }
  }

  [[nodiscard]] std::size_t depth() const { return levels_.size(); }
  [[nodiscard]] std::size_t nodes(std::size_t level) const { return levels_[level].count; }

  /// d rows of coordinates, then a row of indices. A short leaf repeats its last point.
  [[nodiscard]] double* leaf(std::size_t number) const { return &points_[number * fan * (d_ + 1)]; }

  /// A node's column in its group's rows: d low corners, d high corners, then the lowest index inside.
  [[nodiscard]] double* box(std::size_t level, std::size_t node) const {
    return &levels_[level].boxes[node / fan * fan * (2 * d_ + 1) + node % fan];
  }

 private:
  struct Level {
    std::size_t count;
    Scratch<double> boxes;
  };

  void fill_leaf(const Points& points, const std::uint64_t* order, std::size_t number) const {
    const auto index = [&](std::size_t at) {
      return std::size_t{static_cast<std::uint32_t>(order[std::min(at, points.n - 1)])};
    };
    points.visit([&](const auto* x) {
      for (std::size_t p = 0; p < fan; ++p) {
        __builtin_prefetch(x + index((number + 3) * fan + p) * d_);
        const std::size_t i = index(number * fan + p);
        for (std::size_t c = 0; c < d_; ++c) leaf(number)[c * fan + p] = x[i * d_ + c];
        leaf(number)[d_ * fan + p] = static_cast<double>(i);
      }
    });
  }

  /// Writes the box of `node`'s children at `place`.
  void enclose(std::size_t level, std::size_t node, std::size_t place) const {
    const double* lows = level == 0 ? leaf(node) : box(level - 1, node * fan);
    const double* highs = level == 0 ? lows : lows + d_ * fan;
    const auto least = [](const double* row) {
      return std::min({row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7]});
    };
    const auto most = [](const double* row) {
      return std::max({row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7]});
    };
    double* own = box(level, place);
    for (std::size_t c = 0; c < d_; ++c) {
      own[c * fan] = least(lows + c * fan);
      own[(d_ + c) * fan] = most(highs + c * fan);
    }
    own[2 * d_ * fan] = least(highs + d_ * fan);
  }

  std::size_t d_;
  Scratch<double> points_;
  std::vector<Level> levels_;
};

}  // namespace kmbench::tuned::cpu
