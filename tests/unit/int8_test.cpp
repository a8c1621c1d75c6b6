#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <random>

#include "kmbench/engine.hpp"
#include "library/core/scratch.hpp"
#include "library/distance/int8_scorer.hpp"
#include "library/kmeans/skipping.hpp"
#include "tests/library/fixture.hpp"

namespace kmbench {
namespace {

namespace int8 = engine::int8;

/// The first rows are where a sum in 16 bits comes nearest to overflowing, each with either sign.
int value_at(std::size_t row, std::size_t c, bool is_coarse, std::mt19937& random) {
  const int sign = row % 2 == 0 ? 1 : -1;
  if (!is_coarse) return row < 2 ? 127 * sign : static_cast<int>(random() % 255) - 127;
  if (row < 2) return (c % 64 < 4 ? 31 : 32) * sign;
  if (row < 4) return c % 64 >= 8 ? 0 : (c % 2 == 0 ? 127 : 1) * sign;
  if (row < 6) return c % 64 >= 12 ? 0 : 64 * sign;
  return static_cast<int>(random() % 63) - 31;
}

TEST(Int8Product, EachInstructionSetIsExact) {
  using engine::cpu::group_centres;
  using engine::cpu::panel_points;
  using Products = std::array<std::int32_t, group_centres * panel_points>;
  std::mt19937 random(1);
  for (const engine::cpu::Int8Product& product : engine::cpu::int8_products()) {
    for (const std::size_t width : {64U, 192U, 1088U}) {
      const auto group = engine::scratch<std::int8_t>(group_centres * width);
      const auto panel = engine::scratch<std::int8_t>(panel_points * width + engine::cpu::panel_lead);
      std::vector<std::int32_t> sums(group_centres);
      Products expected{};
      for (std::size_t c = 0; c < width; ++c) {
        std::array<int, panel_points> column{};
        for (std::size_t p = 0; p < panel_points; ++p) {
          column[p] = value_at(p, c, product.is_coarse, random);
          panel[(c / 4 * panel_points + p) * 4 + c % 4] = static_cast<std::int8_t>(column[p] ^ (product.flip & 0xff));
        }
        for (std::size_t j = 0; j < group_centres; ++j) {
          const int value = value_at(j, c, product.is_coarse, random);
          group[(c / 64 * group_centres + j) * 64 + c % 64] = static_cast<std::int8_t>(value);
          sums[j] += value;
          for (std::size_t p = 0; p < panel_points; ++p) expected[j * panel_points + p] += value * column[p];
        }
      }
      alignas(64) Products found;
      found.fill(1);
      if (product.begin != nullptr) product.begin();
      product.multiply({group.get(), sums.data(), panel.get(), width / 64}, found.data());
      if (product.end != nullptr) product.end();
      EXPECT_EQ(found, expected) << product.name << ", d = " << width;
    }
  }
}

TEST(Int8Plan, ScoresOnlyTheFastCentresOnceTheOthersAreSlow) {
  const std::vector<float> gaps(100, 0.1F);
  const int8::Costs costs{32, 100, 200};
  std::vector<float> moves(4096, 0.2F);
  EXPECT_TRUE(int8::plan_round(moves, gaps, costs).afresh);

  std::ranges::fill(moves, 0.001F);
  const int8::Plan none_fast = int8::plan_round(moves, gaps, costs);
  EXPECT_FALSE(none_fast.afresh);
  EXPECT_TRUE(none_fast.fast.empty());

  moves[7] = moves[4000] = 0.5F;
  const int8::Plan two_fast = int8::plan_round(moves, gaps, costs);
  EXPECT_FALSE(two_fast.afresh);
  EXPECT_EQ(two_fast.fast, (std::vector<std::uint32_t>{7, 4000}));
  EXPECT_EQ(two_fast.slow, 0.001F);
}

TEST(Int8Memory, ThreadsDoNotCopyTheSums) {
  const auto needs = [](int threads) {
    return kmeans_needs(Backend::cpu, {100'000, 4096, 65'536, Element::float32, false, threads}).host_bytes;
  };
  const std::size_t one_limb = std::size_t{65'536} * 4096 * 8;
  EXPECT_LT(needs(64) - needs(1), one_limb);
}

constexpr std::size_t attack_columns = 256;

/// The row that packing rotates into this one.
std::vector<double> before_rotation(const std::vector<double>& rotated) {
  std::vector<double> row(rotated.size());
  for (std::size_t c = 0; c < row.size(); ++c) {
    for (std::size_t r = 0; r < 64; ++r)
      row[c] += rotated[c / 64 * 64 + r] * (std::popcount(r & c % 64) % 2 == 0 ? 0.125 : -0.125);
    if ((int8::signs >> (c % 64) & 1) != 0) row[c] = -row[c];
  }
  return row;
}

testing::AssertionResult is_coarse(const std::int8_t* block) {
  using engine::cpu::Coarse;
  std::array<int, 2> squares{};
  for (std::size_t c = 0; c < 64; c += 2) {
    if (std::abs(block[c]) + std::abs(block[c + 1]) > Coarse::most_pair) return testing::AssertionFailure() << "pair";
    squares[c / 2 % 2] += block[c] * block[c] + block[c + 1] * block[c + 1];
  }
  if (std::ranges::max(squares) > Coarse::most_norm * Coarse::most_norm) return testing::AssertionFailure() << "norm";
  return testing::AssertionSuccess();
}

/// Each row has equal values in its first few columns, or in those of one sum, so that all are rounded one way.
TEST(Int8Packing, MeetsWhatACoarseProductNeeds) {
  std::vector<double> values;
  for (std::size_t count = 1; count <= attack_columns; ++count) {
    for (const std::size_t wanted : {0U, 1U, 2U}) {
      std::vector<double> rotated(attack_columns);
      for (std::size_t c = 0; c < count; ++c) rotated[attack_columns - 1 - c] = c / 2 % 2 == wanted ? 0 : 1;
      std::ranges::copy(before_rotation(rotated), std::back_inserter(values));
    }
  }
  const Points points = points_of(values, attack_columns);
  engine::cpu::Int8Frame frame(points, std::vector<engine::ColumnRange>(attack_columns), 1);
  frame.product.is_coarse = true;
  frame.scale = 1;
  std::ranges::fill(frame.offsets, 0);
  const engine::cpu::Int8Points packed(points, frame, 1);
  std::vector<float> shifted(attack_columns);
  std::vector<float> room(attack_columns);
  engine::cpu::Int8Centres centre(1, attack_columns);
  for (std::size_t row = 0; row < points.n; ++row) {
    packed.shift(row, shifted.data());
    centre.pack(0, shifted.data(), frame, room.data());
    for (std::size_t c = 0; c < attack_columns; c += 64) {
      ASSERT_TRUE(is_coarse(&packed.values[row * attack_columns + c])) << "point " << row;
      ASSERT_TRUE(is_coarse(&centre.values[c * engine::cpu::group_centres])) << "centre " << row;
    }
  }
}

/// Overlapping clusters in a few directions, on which the bounds skip more and more points.
std::vector<float> low_rank_points(std::size_t n, std::size_t d) {
  constexpr std::size_t rank = 6;
  std::mt19937 random(2);
  std::normal_distribution<float> normal;
  std::vector<float> axes(rank * d);
  for (float& value : axes) value = normal(random);
  std::vector<float> values(n * d);
  for (std::size_t at = 0; at < values.size(); at += d) {
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const float weight = normal(random);
      for (std::size_t c = 0; c < d; ++c) values[at + c] += weight * axes[axis * d + c];
    }
  }
  return values;
}

TEST(Int8Fit, EveryInstructionSetGivesTheSameBits) {
  const std::vector<float> values = low_rank_points(3001, 70);
  const PreparedData data(Context({.threads = 2}), view_of(points_of(values, 70)));
  const Fit expected = fit(data, {.k = 150, .init = "first", .max_iter = 12, .strategy = "filtered"});
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_TRUE(same_bits(fit(data, {.k = 150, .init = "first", .max_iter = 12, .strategy = "int8"}), expected))
        << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

class Int8 : public testing::TestWithParam<std::pair<Backend, const char*>> {
 protected:
  void SetUp() override {
    if (const std::string reason = why_unavailable(GetParam().first); !reason.empty()) GTEST_SKIP() << reason;
  }

  static PreparedData prepared(const Points& points) {
    return {Context({.backend = GetParam().first, .threads = 2}), view_of(points)};
  }
  /// One point against two centres that mirror each other in all but the first rotated column. The other rows are zero,
  /// so that nothing is shifted.
  static std::size_t nearer_of(const std::vector<double>& point, std::vector<double> centre) {
    std::vector<double> values = before_rotation(point);
    values.resize(512 * attack_columns);
    std::vector<double> start = before_rotation(centre);
    for (double& value : std::span(centre).subspan(1)) value = -value;
    std::ranges::copy(before_rotation(centre), std::back_inserter(start));
    return fit(prepared(points_of(values, attack_columns)),
               {.start = start, .max_iter = 0, .strategy = GetParam().second})
        .labels.at(0);
  }
};
constexpr std::array scorer_names{"Cpu", "Cuda", "CudaMma"};
INSTANTIATE_TEST_SUITE_P(On, Int8,
                         testing::Values(std::pair(Backend::cpu, "int8"), std::pair(Backend::cuda, "int8"),
                                         std::pair(Backend::cuda, "int8-mma")),
                         [](const auto& test) { return scorer_names.at(test.index); });

/// Every column is rounded down by nearly half a step, and the other row is level. So Cauchy-Schwarz is all but an
/// equality, and the rounded rows favour the second centre by nearly the whole bound.
TEST_P(Int8, RoundingAtItsWorstDoesNotDecideANearTie) {
  // A coarse product takes other steps, which would blunt this.
  hwy::SetSupportedTargetsForTest(hwy::SupportedAndGeneratedTargets().back());
  std::vector<double> level(attack_columns, 8);
  level[0] = 0;
  for (const double step : {1.0, 1.0 / 254}) {
    for (const std::size_t lowered : {100U, 122U, 123U}) {
      std::vector<double> ragged{127};
      for (std::size_t c = 0; c + 1 < attack_columns; ++c) ragged.push_back(step * (c < lowered ? -0.52 : 0.48));
      const std::size_t nearer = static_cast<double>(lowered) < 0.48 * (attack_columns - 1) ? 0 : 1;
      EXPECT_EQ(nearer_of(ragged, level), nearer) << "the point is rounded: " << step << ", " << lowered;
      EXPECT_EQ(nearer_of(level, ragged), nearer) << "the centres are rounded: " << step << ", " << lowered;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_P(Int8, TwoTightClustersAreLeftToAFinerStrategyUnlessItIsForced) {
  constexpr std::size_t d = 130;
  std::vector<float> values = low_rank_points(4100, d);
  for (std::size_t at = 0; at < values.size(); ++at) values[at] += at / d % 2 == 0 ? 300 : -300;
  const PreparedData data = prepared(points_of(values, d));
  const Fit chosen = fit(data, {.k = 256, .init = "first", .max_iter = 1});
  EXPECT_EQ(chosen.strategy, "filtered");
  const Fit forced = fit(data, {.k = 256, .init = "first", .max_iter = 1, .strategy = GetParam().second});
  EXPECT_EQ(forced.strategy, GetParam().second);
  EXPECT_TRUE(same_bits(forced, chosen));
}

TEST_P(Int8, IsChosenForWideDataAndAFarCentreChangesNoAnswer) {
  constexpr std::size_t d = 130;
  const std::vector<float> values = low_rank_points(4100, d);
  const PreparedData data = prepared(points_of(values, d));
  std::vector<double> start(values.begin(), values.begin() + 256 * d);
  EXPECT_EQ(fit(data, {.start = start, .max_iter = 1}).strategy, "int8");
  // The CPU clamps such a centre, and the GPU leaves it to the next strategy.
  start.back() = 1e12;
  const Fit far = fit(data, {.start = start, .max_iter = 1});
  EXPECT_EQ(far.strategy, GetParam().first == Backend::cpu ? "int8" : "filtered");
  EXPECT_TRUE(same_bits(far, fit(data, {.start = start, .max_iter = 1, .strategy = "filtered"})));
}

}  // namespace
}  // namespace kmbench
