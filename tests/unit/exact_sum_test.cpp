#include "library/core/exact_sum.hpp"

#include <gtest/gtest.h>

#include "impls/reference/exact_total.hpp"
#include "library/core/random.hpp"
#include "library/core/scan.hpp"

namespace kmbench {
namespace {

double by_expansion(const std::vector<double>& values) {
  reference::ExactTotal total;
  for (const double value : values) total.add(value);
  return total.rounded();
}

double by_limbs(const std::vector<double>& values) {
  const engine::SumLayout layout(engine::cpu::scan_columns({values.data(), Element::float64, values.size(), 1}, 1),
                                 values.size());
  std::vector<std::int64_t> limbs(layout.anchors.size());
  for (double rest : values) {
    for (std::size_t limb = limbs.size(); limb-- > 0;) limbs[limb] += engine::take_limb(rest, layout.anchors[limb]);
  }
  return engine::round_limbs(limbs.data(), 1, layout.format, layout.bases.front());
}

TEST(ExactSum, RoundsOnceWithTiesToEven) {
  const std::vector<std::pair<std::vector<double>, double>> sums{
      {{0x1p53, 1}, 0x1p53},
      {{0x1p53, 1, 0x1p-1000}, 0x1p53 + 2},
      {{0x1p53, 3, -0x1p-1000}, 0x1p53 + 2},
      {{-0x1p53, -1, -0x1p-200}, -0x1p53 - 2},
      {{1e100, 0x1p-1074, -1e100}, 0x1p-1074},
      {{0, -0.0}, 0},
  };
  for (const auto& [values, sum] : sums) {
    EXPECT_EQ(by_expansion(values), sum);
    EXPECT_EQ(by_limbs(values), sum);
  }
}

TEST(ExactSum, TheTwoMethodsAgreeOverEveryRangeOfExponents) {
  Random random(5);
  for (int trial = 0; trial < 3000; ++trial) {
    const std::uint64_t span = 1 + random.below(trial % 2 == 0 ? 120 : 1400);
    const int least = static_cast<int>(random.below(1401 - span)) - 1074;
    std::vector<double> values(1 + random.below(40));
    for (double& value : values) {
      value = std::ldexp(trial % 3 == 0 ? 1 : random.gaussian(), least + static_cast<int>(random.below(span)));
    }
    values.push_back(-values.front());
    ASSERT_EQ(by_limbs(values), by_expansion(values)) << "trial " << trial;
  }
}

}  // namespace
}  // namespace kmbench
