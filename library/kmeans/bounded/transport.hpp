// The cheapest assignment of points to clusters of bounded size, where each point has a few choices.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace kmbench::engine {

struct SizeBounds {
  std::size_t least = 0;
  std::size_t most = SIZE_MAX;

  [[nodiscard]] bool are_set() const { return least > 0 || most != SIZE_MAX; }
};

/// So many for each point. A cluster stands once in a point's list, unless it is `none`.
struct Choices {
  static constexpr std::uint32_t none = UINT32_MAX;

  std::size_t each = 0;
  std::vector<std::uint32_t> clusters{};
  std::vector<double> costs{};

  [[nodiscard]] std::size_t points() const { return clusters.size() / each; }
};

/// Returns each point's place in its list. Some assignment among the choices must meet the bounds.
/// Unless `capped` is empty, the upper bound holds only for the clusters that it marks, and the others' prices must be
/// 0. It leaves prices at which each point's choice is its cheapest, and is quicker if those that it is given are near.
std::vector<std::uint8_t> cheapest_assignment(const Choices& choices, SizeBounds bounds,
                                              std::span<const std::uint8_t> capped, std::span<double> prices,
                                              int threads);

}  // namespace kmbench::engine
