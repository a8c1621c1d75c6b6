#include <gtest/gtest.h>

#include <vector>

#include "library/core/hilbert.hpp"

namespace kmbench::engine {
namespace {

TEST(HilbertCurve, VisitsEveryCellOnceAndNeverJumps) {
  for (const unsigned axes : {2U, 3U}) {
    const std::array<double, 3> low{};
    const std::array<double, 3> high{32, 32, 32};
    const CellGrid grid(low.data(), high.data(), axes, 5 * axes);
    std::vector<std::array<int, 3>> path(std::size_t{1} << grid.key_bits());
    for (int cell = 0; cell < std::ssize(path); ++cell) {
      const std::array point{cell % 32, cell / 32 % 32, cell / 1024};
      path.at(hilbert_key(grid.key<0>(point.data()), grid)) = point;
    }
    for (std::size_t at = 1; at < path.size(); ++at) {
      int steps = 0;
      for (std::size_t c = 0; c < 3; ++c) steps += std::abs(path[at].at(c) - path[at - 1].at(c));
      ASSERT_EQ(steps, 1) << axes << " axes, place " << at;
    }
  }
}

}  // namespace
}  // namespace kmbench::engine
