// Two to four columns. Points that lie in order along a space-filling curve make small boxes, and most boxes have only
// one centre that can win anywhere in them. Such a box is not read at all unless its centre has changed, and the
// others are scored against their few candidates.
#pragma once

#include <cstdint>
#include <span>

#include <functional>
#include "library/core/scratch.hpp"
#include "library/kmeans/job.hpp"

namespace kmbench::engine::cpu {

inline constexpr std::size_t leaf_points = 64;

/// A working copy of the points, in any order. It is fast if near ones lie together.
struct Rows {
  std::size_t n;
  Scratch<std::byte> values;      ///< rows of Converter<T>, with room to fill the last leaf; the rounds rearrange them
  Scratch<std::uint16_t> labels;  ///< the result's low 16 bits
  Scratch<std::uint16_t> high_labels;  ///< its high 16 bits; null with up to 65,536 centres
  Scratch<std::uint32_t> repeats;      ///< how many points each row stands for; null for one each
  Scratch<double> weights;             ///< the job's, in the order of the rows; null if it has none

  Rows(std::size_t count, const Points& like, std::size_t k)
      : n(count),
        values(scratch<std::byte>((count + leaf_points) * like.d * std::max(size_of(like.type), sizeof(float)))),
        labels(scratch<std::uint16_t>(count + leaf_points)),
        high_labels(k > 0x10000 ? scratch<std::uint16_t>(count + leaf_points) : nullptr) {}

  template <class Real>
  [[nodiscard]] Real* as() const {
    return reinterpret_cast<Real*>(values.get());
  }
};

/// Writes the job's labels from those of the rows.
using PlaceLabels = std::function<void(const Rows&)>;

std::unique_ptr<Assigner> box_assigner(const Job& job, Rows rows, PlaceLabels place);

}  // namespace kmbench::engine::cpu
