#include <hwy/targets.h>

#include <cmath>
#include <cstring>

#include "bench/conformance/awkward.hpp"
#include "bench/verify/nearest_judge.hpp"
#include "impls/registry.hpp"
#include "kmbench/registry.hpp"
#include "library/core/random.hpp"
#include "library/kmeans/start.hpp"
#include "tests/unit/helpers.hpp"

namespace kmbench {
namespace {

using Doubles = std::vector<double>;

KMeansResult run_named(std::string_view name, const KMeansJob& job) {
  return run(*find_implementation(Problem::kmeans, name), job);
}

bool is_the_references(const KMeansResult& answer, const KMeansJob& job) {
  const KMeansResult right = run_named("reference", job);
  return answer.iterations == right.iterations && std::ranges::equal(answer.centres, right.centres) &&
         std::memcmp(answer.labels.data, right.labels.data, right.labels.bytes()) == 0;
}

TEST(Contract, BadInputIsNamed) {
  const auto check = [](const Doubles& values, std::size_t d, const Doubles& start, bool integer = false) {
    return [=] { validate({data::table_of(values, d), start, 10, integer}); };
  };
  EXPECT_TRUE(refuses("k = 5 is more than the n = 2", check({1, 2}, 1, {1, 2, 3, 4, 5})));
  EXPECT_TRUE(refuses("row 2, column 2", check({1, 2, 3, 4, NAN, 6, 7, 8, 9}, 3, {1, 2, 3})));
  EXPECT_TRUE(refuses("row 1, column 2", check({1, -HUGE_VAL}, 2, {1, 2})));
  EXPECT_TRUE(refuses("1e100", check({1, 2e100}, 1, {1})));
  EXPECT_TRUE(refuses("of the start", check({1, 2}, 1, {NAN})));
  EXPECT_TRUE(refuses("whole numbers", check({1, 2.5}, 1, {1}, true)));
  EXPECT_TRUE(refuses("nothing to cluster", check({}, 1, {1})));
}

TEST(Contract, AnEmptyClusterGetsANotice) {
  const data::Table points = data::table_of(Doubles{1, 2, 3, 11, 12, 13}, 1);
  const Doubles start{2, 12, 500};
  EXPECT_EQ(fit_by(*find_implementation(Problem::kmeans, "reference"), points, {.start = start}).notices,
            std::vector<std::string>{"1 of the 3 clusters is empty"});
}

void converge_at_once(const KMeansJob& /*job*/, KMeansAnswer& answer) { answer.converged = true; }

TEST(Registry, AnImplementationDeclinesWhatItDoesNotName) {
  const Implementation mine{
      .name = "mine",
      .needs = [](const Shape& /*shape*/) { return Needs{}; },
      .make = kmeans_function<converge_at_once>,
      .supports = {"float16"},
  };
  const std::vector halves{Float16(1), Float16(2)};
  EXPECT_EQ(fit_by(mine, points_of(halves, 1), {.k = 1}).inertia, 5);
  EXPECT_TRUE(refuses("does not support the option strategy",
                      [&] { fit_by(mine, points_of(halves, 1), {.k = 1, .strategy = "filtered"}); }));
  EXPECT_TRUE(refuses("does not take bfloat16 points",
                      [&] { fit_by(mine, points_of(std::vector{BFloat16(1)}, 1), {.k = 1}); }));
}

TEST(Contract, EveryStartRepeatsCentreZeroWhenDistinctRowsRunOut) {
  for (const auto method : {engine::StartMethod::first, engine::StartMethod::random, engine::StartMethod::plus_plus,
                            engine::StartMethod::median_cut}) {
    const engine::Start start = engine::choose_start(data::table_of(Doubles{7, 7, 7, 9, 9}, 1), {3, method, 1});
    EXPECT_EQ(start.centres[0] + start.centres[1], 16);
    EXPECT_EQ(start.centres[2], start.centres[0]);
    EXPECT_FALSE(start.notice.empty());
  }
}

/// A few values, each repeated, are nothing like the even spread that the 1-D rounds are rehearsed on.
TEST(Contract, AMisleadingRehearsalChangesNoBit) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed);
    Doubles values(9000);
    for (double& value : values) {
      Random kind(seed, random.below(100 + 20 * seed));
      value = std::exp(static_cast<double>(1 + seed % 3) * kind.gaussian());
    }
    const data::Table points = data::table_of(values, 1);
    const Doubles start = engine::choose_start(points, {2 + seed % 9, engine::StartMethod::first, 1}).centres;
    const KMeansJob job{points, start, 12};
    EXPECT_TRUE(is_the_references(run_named("tuned-cpu", job), job)) << "seed " << seed;
  }
}

/// Two rows, and then rows that are all but halfway between them.
template <class T>
data::Table halfway_table(std::size_t d) {
  Random random(d);
  std::vector<T> values(203 * d);
  for (std::size_t c = 0; c < d; ++c) values[c] = static_cast<T>(20 + 200 * random.uniform());
  for (std::size_t c = 0; c < d; ++c) values[d + c] = values[d - 1 - c];
  for (std::size_t row = 2; row < 203; ++row) {
    T* x = &values[row * d];
    for (std::size_t c = 0; c <= d / 2; ++c) x[c] = x[d - 1 - c] = static_cast<T>(250 * random.uniform());
    T& moved = x[random.below(d)];
    moved = static_cast<T>(moved * (1 + std::ldexp(1.0, -static_cast<int>(6 + random.below(24)))));
  }
  return data::table_of(values, d);
}

TEST(Contract, EveryInstructionSetScoresLongRowsWithinItsBound) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const std::size_t d : {256U, 261U, 1039U}) {
      for (const data::Table& points :
           {halfway_table<double>(d), halfway_table<float>(d), halfway_table<Float16>(d), halfway_table<BFloat16>(d),
            halfway_table<std::uint16_t>(d), halfway_table<std::uint8_t>(d)}) {
        for (const auto& [k, rounds] : {std::pair(2U, 0), std::pair(2U, 4), std::pair(9U, 4)}) {
          const Doubles start = engine::choose_start(points, {k, engine::StartMethod::first, 1}).centres;
          const KMeansJob job{points, start, rounds};
          EXPECT_TRUE(is_the_references(run_named("tuned-cpu", job), job))
              << hwy::TargetName(target) << ", " << name_of(points.type) << ", d = " << d << ", k = " << k;
        }
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

/// The conformance suite sees only the best instruction set of the machine that it runs on.
TEST(Contract, EveryInstructionSetGivesTheReferencesBits) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (std::uint64_t seed = 0; seed < 48; ++seed) {
      const auto kind = static_cast<bench::Awkward>(seed % 12);
      const auto type =
          static_cast<Element>(bench::suits_whole(kind) ? (seed + seed / 12) % 4 : 2 + (seed + seed / 12) % 2);
      const data::Table points = bench::awkward_table(kind, type, 701, std::array{1U, 2U, 3U, 19U}.at(seed / 12), seed);
      const Doubles start = engine::choose_start(points, {3 + seed, engine::StartMethod::first, 1}).centres;
      const NearestResult neighbours = run(*find_implementation(Problem::nearest, "tuned-cpu"), NearestJob{points});
      EXPECT_EQ(bench::NearestJudge({points}).judge(neighbours).verdict, Verdict::exact)
          << hwy::TargetName(target) << ", seed " << seed;
      const KMeansJob job{points, start, 5};
      EXPECT_TRUE(is_the_references(run_named("tuned-cpu", job), job)) << hwy::TargetName(target) << ", seed " << seed;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace kmbench
