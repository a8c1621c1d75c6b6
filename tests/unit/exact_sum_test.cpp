#include "library/core/exact_sum.hpp"

#include <gtest/gtest.h>

#include "impls/reference/exact_total.hpp"
#include "library/core/random.hpp"
#include "library/core/scan.hpp"

namespace kmbench {
namespace {

double by_expansion(const std::vector<double>& values) {
  reference::ExactTotal<double> total;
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

/// By the engine, and by the reference.
std::pair<double, double> weighted_means(const std::vector<double>& values, const std::vector<double>& weights) {
  const auto range_of = [](const std::vector<double>& x) {
    return engine::cpu::scan_columns({x.data(), Element::float64, x.size(), 1}, 1);
  };
  const engine::SumLayout layout(range_of(values), values.size(), range_of(weights).data());
  std::vector<std::uint64_t> sums(layout.stride());
  reference::ProductTotal total;
  reference::ExactTotal<double> mass;
  for (std::size_t i = 0; i < values.size(); ++i) {
    layout.cut_row(weights[i], &values[i], [&](std::size_t at, std::uint64_t limb) { sums.at(at) += limb; });
    total.add_product(weights[i] * weight_scale, values[i]);
    mass.add(weights[i] * weight_scale);
  }
  const auto* limbs = reinterpret_cast<const std::int64_t*>(sums.data());
  return {layout.mean(limbs, layout.bases.front(), layout.mass(limbs)), total.divided_by(mass.rounded())};
}

TEST(ExactSum, AWeightedMeanDoesNotUnderflow) {
  EXPECT_EQ(weighted_means({1.25e-300}, {0x1p-400}), std::pair(1.25e-300, 1.25e-300));
  EXPECT_EQ(weighted_means({-0x1p-1074, -0x5p-1074}, {0x1p-1074, 0x1p-1074}), std::pair(-0x3p-1074, -0x3p-1074));
  // The sum of the first two is a tie, which the least of all products decides.
  const double least = 0x1p-1074;
  EXPECT_EQ(weighted_means({0x1p53, 1, least}, {1, 1, least}), std::pair(0x1p52 + 1, 0x1p52 + 1));
  EXPECT_EQ(weighted_means({0x1p53, 3, -least}, {1, 1, least}), std::pair(0x1p52 + 1, 0x1p52 + 1));
}

TEST(ExactSum, TheTwoWeightedMeansAgreeOverEveryRangeOfExponents) {
  Random random(6);
  for (int trial = 0; trial < 3000; ++trial) {
    const auto draw = [&](std::size_t n, bool has_signs) {
      const std::uint64_t span = 1 + random.below(random.below(2) == 0 ? 60 : 1400);
      const int least = static_cast<int>(random.below(trial % 2 == 0 ? 1 : 1401 - span)) - 1074;
      std::vector<double> values(n);
      for (double& value : values) {
        const double size = trial % 3 == 0 ? 1 : 1 + random.uniform();
        value =
            std::ldexp(has_signs && random.below(2) == 0 ? -size : size, least + static_cast<int>(random.below(span)));
      }
      return values;
    };
    const std::size_t n = 1 + random.below(12);
    const std::vector<double> values = draw(n, true);
    const auto [ours, theirs] = weighted_means(values, draw(n, false));
    ASSERT_EQ(engine::bits_of(ours), engine::bits_of(theirs)) << "trial " << trial;
  }
}

}  // namespace
}  // namespace kmbench
