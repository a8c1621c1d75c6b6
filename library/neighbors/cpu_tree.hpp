// Points in spatial order, eight to a leaf, under a tree of boxes with eight children to a node. It is laid out so that
// one row of eight is one or two vectors. `Stored` holds the points' values exactly.
#pragma once

#include <algorithm>
#include <vector>

#include "kmbench/points.hpp"
#include "library/core/scratch.hpp"
#include "library/core/slices.hpp"

namespace kmbench::engine::cpu {

template <class Stored>
class BoxTree {
 public:
  static constexpr std::size_t fan = 8;

  template <class T>
  BoxTree(const T* x, const Points& points, const std::uint64_t* order, int threads) : n_(points.n), d_(points.d) {
    const std::size_t leaves = (points.n + fan - 1) / fan;
    points_ = scratch<Stored>(leaves * fan * d_);
    indices_ = scratch<std::int32_t>(leaves * fan);
    for (std::size_t count = leaves; levels_.empty() || levels_.back().count > fan; count = (count + fan - 1) / fan) {
      const std::size_t level = levels_.size();
      levels_.push_back({count, scratch<Stored>((count + fan) * 2 * d_), scratch<std::int32_t>(count + fan)});
      for_slices(Team(count > 512 ? threads : 1), count,
                 [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
                   for (std::size_t node = first; node < last; ++node) {
                     if (level == 0) fill_leaf(x, points.n, order, node);
                     enclose(level, node, node);
                   }
                 });
      // A short group is made up with copies of its last node.
      for (std::size_t node = count; node % fan != 0; ++node) enclose(level, count - 1, node);
    }
  }

  /// A leaf's points, without the copies.
  [[nodiscard]] std::size_t points_in(std::size_t number) const { return std::min(fan, n_ - number * fan); }
  [[nodiscard]] std::size_t columns() const { return d_; }
  [[nodiscard]] std::size_t depth() const { return levels_.size(); }
  [[nodiscard]] std::size_t nodes(std::size_t level) const { return levels_[level].count; }

  /// d rows of coordinates, and a row of indices. A short leaf repeats its last point.
  [[nodiscard]] Stored* leaf(std::size_t number) const { return &points_[number * fan * d_]; }
  [[nodiscard]] std::int32_t* indices(std::size_t number) const { return &indices_[number * fan]; }

  void read_point(std::size_t place, double* values) const {
    for (std::size_t c = 0; c < d_; ++c) values[c] = leaf(place / fan)[c * fan + place % fan];
  }

  /// A node's column in its group's rows: d low corners, then d high corners.
  [[nodiscard]] Stored* box(std::size_t level, std::size_t node) const {
    return &levels_[level].boxes[node / fan * fan * 2 * d_ + node % fan];
  }
  [[nodiscard]] std::int32_t& lowest_index(std::size_t level, std::size_t node) const {
    return levels_[level].lowest[node];
  }

 private:
  struct Level {
    std::size_t count = 0;
    Scratch<Stored> boxes;
    Scratch<std::int32_t> lowest;
  };

  template <class T>
  void fill_leaf(const T* x, std::size_t n, const std::uint64_t* order, std::size_t number) const {
    const auto index = [&](std::size_t at) {
      return std::size_t{static_cast<std::uint32_t>(order[std::min(at, n - 1)])};
    };
    for (std::size_t p = 0; p < fan; ++p) {
      __builtin_prefetch(x + index((number + 4) * fan + p) * d_);
      const std::size_t i = index(number * fan + p);
      for (std::size_t c = 0; c < d_; ++c) leaf(number)[c * fan + p] = x[i * d_ + c];
      indices(number)[p] = static_cast<std::int32_t>(i);
    }
  }

  /// Writes the box of `node`'s children at `place`.
  void enclose(std::size_t level, std::size_t node, std::size_t place) const {
    const Stored* lows = level == 0 ? leaf(node) : box(level - 1, node * fan);
    const Stored* highs = level == 0 ? lows : lows + d_ * fan;
    const auto least = [](const auto* row) {
      return std::min({row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7]});
    };
    const auto most = [](const auto* row) {
      return std::max({row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7]});
    };
    Stored* own = box(level, place);
    for (std::size_t c = 0; c < d_; ++c) {
      own[c * fan] = least(lows + c * fan);
      own[(d_ + c) * fan] = most(highs + c * fan);
    }
    lowest_index(level, place) = least(level == 0 ? indices(node) : &lowest_index(level - 1, node * fan));
  }

  std::size_t n_;
  std::size_t d_;
  Scratch<Stored> points_;
  Scratch<std::int32_t> indices_;
  std::vector<Level> levels_;
};

}  // namespace kmbench::engine::cpu
