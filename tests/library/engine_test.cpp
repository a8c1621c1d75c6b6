#include <malloc.h>

#include <cmath>
#include <thread>

#include "kmbench/kmbench.hpp"
#include "tests/library/fixture.hpp"

namespace kmbench {
namespace {

class Engine : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (const std::string reason = why_unavailable(GetParam()); !reason.empty()) GTEST_SKIP() << reason;
  }

  static Context context(std::function<bool(const FitProgress&)> progress = {}) {
    return Context({.backend = GetParam(), .threads = 2, .progress = std::move(progress)});
  }
  static const char* implementation() { return GetParam() == Backend::cpu ? "tuned-cpu" : "tuned-cuda"; }
};
INSTANTIATE_TEST_SUITE_P(On, Engine, testing::Values(Backend::cpu, Backend::cuda),
                         [](const auto& test) { return test.param == Backend::cpu ? "Cpu" : "Cuda"; });

TEST_P(Engine, EveryStrategyCanBeForcedAndGivesTheSameBits) {
  const Context shared = context();
  for_each_strategy(GetParam(), [&](const Sample& sample, const FitOptions& options) {
    const std::optional<Fit> forced = try_fit(PreparedData(shared, view_of(sample.points)), options);
    if (!forced) return false;
    EXPECT_EQ(forced->strategy, options.strategy);
    EXPECT_TRUE(same_bits(*forced, expected_fit(sample.points, options)));
    return true;
  });
}

TEST_P(Engine, AStrategyThatHandsOverIsNamedWithTheOneThatFinishes) {
  // The first round brings the centres so near that the square of their gap underflows.
  const std::vector<double> values{-1e-160, 1e-160, 1};
  const std::vector<double> start{-1e-150, 1e-150, 1};
  const Fit both = fit(PreparedData(context(), view_of(points_of(values, 1))), {.start = start});
  EXPECT_TRUE(both.strategy.starts_with("sorted+")) << both.strategy;
  EXPECT_TRUE(std::ranges::equal(both.centres, values));
  EXPECT_EQ(both.iterations, 2);
}

TEST_P(Engine, FillValuesDoNotTakeAColumnFromSorted) {
  std::vector<double> values(5000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<double>(i));
  for (std::size_t i = 1000; i < values.size(); i += 7) values[i] = i % 3 == 0 ? -1e20 : 9.96921e36;
  const Points points = points_of(values, 1);
  const PreparedData data(context(), view_of(points));
  for (const char* init : {"first", "kmeans++"}) {
    for (const int max_iter : {0, 1, 10}) {
      const FitOptions options{.k = 40, .init = init, .max_iter = max_iter};
      FitOptions general = options;
      general.strategy = "filtered";
      const Fit found = fit(data, options);
      EXPECT_EQ(found.strategy, "sorted") << init << ", " << max_iter;
      EXPECT_TRUE(same_bits(found, fit(data, general))) << init << ", " << max_iter;
    }
  }
}

std::size_t nearest_centre(const double* point, const std::vector<double>& centres, std::size_t d) {
  std::vector<double> distances(centres.size() / d);
  for (std::size_t at = 0; at < centres.size(); ++at)
    distances[at / d] += (point[at % d] - centres[at]) * (point[at % d] - centres[at]);
  return static_cast<std::size_t>(std::ranges::min_element(distances) - distances.begin());
}

/// The reference would take minutes here. So some labels are checked by brute force, and the means by plain sums, which
/// are exact for whole numbers.
TEST(CpuEngine, FewColumnsKeepTheirStrategyPast65536Centres) {
  constexpr std::size_t n = 150'000;
  constexpr std::size_t k = 70'001;
  for (const std::size_t d : {1U, 2U}) {
    std::mt19937 random(1);
    std::vector<double> x(n * d);
    for (double& value : x) value = static_cast<double>(random());
    const PreparedData data(Context({.threads = 2}), view_of(points_of(x, d)));
    const Fit before = fit(data, {.k = k, .init = "first", .max_iter = 1});
    const Fit after = fit(data, {.k = k, .init = "first", .max_iter = 2});
    EXPECT_EQ(after.strategy, d == 1 ? "sorted" : "cells");

    std::vector<double> means(k * d);
    for (std::size_t at = 0; at < x.size(); ++at) means[before.labels.at(at / d) * d + at % d] += x[at];
    for (std::size_t at = 0; at < means.size(); ++at) {
      const auto count = static_cast<double>(before.counts[at / d]);
      means[at] = count > 0 ? means[at] / count : before.centres[at];
    }
    EXPECT_TRUE(std::ranges::equal(after.centres, means)) << d;
    for (std::size_t i = 0; i < n; i += 2311) EXPECT_EQ(after.labels.at(i), nearest_centre(&x[i * d], means, d)) << d;
  }
}

TEST_P(Engine, PreparedDataServesEveryStartRestartsPredictionAndSearch) {
  const Sample sample = sample_of<float>(20'011, 3);
  const PreparedData data(context(), view_of(sample.points));
  for (const char* init : {"kmeans++", "median-cut", "random", "first"}) {
    const FitOptions options{.k = 7, .init = init, .restarts = 2, .max_iter = 4};
    const Fit found = fit(data, options);
    EXPECT_TRUE(same_bits(found, expected_fit(sample.points, options))) << init;
    EXPECT_EQ(found.inertia, inertia(sample.points, {}, found.centres, found.labels));
    const std::span labels(static_cast<const std::uint8_t*>(found.labels.data), found.labels.n);
    EXPECT_TRUE(std::ranges::equal(predict(data, found.centres), labels)) << init;
  }
  EXPECT_TRUE(std::ranges::equal(nearest(data).neighbours, nearest(sample.points, 1, "tuned-cpu").neighbours));
}

TEST_P(Engine, AStartLooksPastManyEqualRows) {
  std::vector<std::uint8_t> values(200'001, 5);
  values.back() = 9;
  const Fit found = fit(PreparedData(context(), view_of(points_of(values, 1))), {.k = 2, .init = "first"});
  EXPECT_EQ(found.counts, (std::vector<std::size_t>{200'000, 1}));
}

TEST_P(Engine, RowsWithAStrideOrAtAnOddAddressAreCopied) {
  const Sample sample = sample_of<float>(1001, 3);
  const FitOptions options{.k = 5, .max_iter = 6};
  EXPECT_EQ(PreparedData(context(), view_of(sample.points)).borrows(), GetParam() == Backend::cpu);
  for (const auto& [stride, offset] : {std::pair<std::size_t, std::size_t>{5, 0}, {3, 1}}) {
    // Between the rows lie NaNs, and the last row ends the array.
    std::vector<std::uint8_t> bytes(offset + (1000 * stride + 3) * sizeof(float), 0xff);
    for (std::size_t i = 0; i < 1001; ++i) {
      std::memcpy(&bytes[offset + i * stride * sizeof(float)], static_cast<const float*>(sample.points.data) + 3 * i,
                  3 * sizeof(float));
    }
    const PreparedData data(context(), {&bytes[offset], Element::float32, 1001, 3, stride});
    std::ranges::fill(bytes, 0xff);
    EXPECT_FALSE(data.borrows());
    EXPECT_TRUE(same_bits(fit(data, options), expected_fit(sample.points, options)));
  }
}

TEST_P(Engine, ThreadsMayFitAtOnce) {
  const std::vector<Sample> all = samples();
  const Context shared = context();
  const PreparedData common(shared, view_of(all.back().points));
  const FitOptions options{.k = 9, .max_iter = 12, .threads = 2, .implementation = implementation()};
  const Fit common_fit = expected_fit(all.back().points, {.k = 9, .max_iter = 12});
  std::vector<std::jthread> threads;
  threads.reserve(all.size());
  for (const Sample& sample : all) {
    threads.emplace_back([&] {
      const Fit expected = expected_fit(sample.points, {.k = 9, .max_iter = 12});
      const PreparedData alone(context(), view_of(sample.points));
      for (int turn = 0; turn < 5; ++turn) {
        EXPECT_TRUE(same_bits(fit(alone, options), expected));
        EXPECT_TRUE(same_bits(fit(PreparedData(shared, view_of(sample.points)), options), expected));
        EXPECT_TRUE(same_bits(fit(common, options), common_fit));
      }
      EXPECT_TRUE(same_bits(fit(sample.points, options), expected));
    });
  }
}

TEST_P(Engine, EveryStrategyCanBeCancelledAndRunAgain) {
  bool cancels = true;
  const Context watched = context([&](const FitProgress& progress) { return !cancels || progress.iterations == 0; });
  for_each_strategy(GetParam(), [&](const Sample& sample, const FitOptions& options) {
    const PreparedData data(watched, view_of(sample.points));
    cancels = false;
    if (!try_fit(data, options)) return false;
    cancels = true;
    EXPECT_THROW(fit(data, options), Cancelled);
    cancels = false;
    EXPECT_TRUE(same_bits(fit(data, options), expected_fit(sample.points, options)));
    return true;
  });
}

TEST_P(Engine, ProgressCountsRestartsAndRoundsAndChangesNoBit) {
  const Sample sample = sample_of<float>(20'011, 2);
  for (const char* strategy : {"cells", "filtered"}) {
    std::vector<std::pair<int, int>> seen;
    const Context watched = context([&](const FitProgress& progress) {
      seen.emplace_back(progress.restart, progress.iterations);
      return true;
    });
    const FitOptions options{.k = 24, .init = "random", .restarts = 2, .max_iter = 37, .strategy = strategy};
    EXPECT_TRUE(
        same_bits(fit(PreparedData(watched, view_of(sample.points)), options), expected_fit(sample.points, options)));
    EXPECT_TRUE(std::ranges::is_sorted(seen));
    EXPECT_EQ(std::ranges::count(seen, std::pair(0, 32)), 1);
    EXPECT_EQ(seen.back(), std::pair(1, 37));
  }
}

TEST_P(Engine, ChoosingAStartCanBeCancelled) {
  const Sample sample = sample_of<float>(1001, 2);
  int calls = 0;
  const Context watched = context([&](const FitProgress& progress) { return progress.iterations > 0 || ++calls < 5; });
  EXPECT_THROW(fit(PreparedData(watched, view_of(sample.points)), {.k = 20}), Cancelled);
}

TEST_P(Engine, ShouldStopIsAskedOnTheCallersThreadAndCancelsABatch) {
  const Sample sample = sample_of<float>(20'011, 12);
  const std::vector<MatrixView> problems(2, view_of(sample.points));
  bool stops = true;
  const Context stoppable(
      {.backend = GetParam(), .threads = 2, .should_stop = [&, caller = std::this_thread::get_id()] {
         EXPECT_EQ(std::this_thread::get_id(), caller);
         return stops;
       }});
  EXPECT_THROW(fit_batch(stoppable, problems, {.k = 64, .restarts = 1'000'000}), Cancelled);
  stops = false;
  EXPECT_TRUE(same_bits(fit_batch(stoppable, problems, {.k = 64}).back(), expected_fit(sample.points, {.k = 64})));
}

TEST_P(Engine, WhatShouldStopThrowsIsPassedOn) {
  const Sample sample = sample_of<float>(20'011, 12);
  const Context stoppable(
      {.backend = GetParam(), .threads = 2, .should_stop = []() -> bool { throw std::range_error("mine"); }});
  EXPECT_THROW(fit(PreparedData(stoppable, view_of(sample.points)), {.k = 64, .restarts = 1'000'000}),
               std::range_error);
}

TEST_P(Engine, ProgressDoesNotCancelPredicting) {
  const Sample sample = sample_of<float>(1001, 2);
  const PreparedData data(context([](const FitProgress& /*progress*/) { return false; }), view_of(sample.points));
  EXPECT_EQ(predict(data, std::vector<double>{0, 0}), std::vector<std::uint32_t>(1001));
}

TEST_P(Engine, BadInputIsNamed) {
  std::vector<float> values(6000, 1);
  const Context shared = context();
  const auto fitting = [&](const FitOptions& options, std::size_t stride = 0) {
    return [&, options, stride] {
      fit(PreparedData(shared, {values.data(), Element::float32, 3000, 2, stride}), options);
    };
  };
  EXPECT_TRUE(refuses("stride is 1", fitting({.k = 2}, 1)));
  EXPECT_TRUE(refuses("choose one of histogram, ", fitting({.k = 2, .strategy = "quick"})));
  EXPECT_TRUE(refuses("it is for one column", fitting({.k = 2, .strategy = "histogram"})));
  EXPECT_TRUE(refuses("leave `implementation` empty", fitting({.k = 2, .implementation = "serial"})));
  EXPECT_TRUE(refuses("k = 3001", fitting({.k = 3001})));
  values[5001] = values[5990] = 0.5;
  EXPECT_TRUE(refuses("row 2501, column 2", fitting({.k = 2, .integer_centroids = true})));
  values[4000] = values[5999] = NAN;
  EXPECT_TRUE(refuses("row 2001, column 1", fitting({.k = 2})));
  EXPECT_TRUE(refuses("null", [&] { PreparedData(shared, {nullptr, Element::float32, 1, 1}); }));
}

TEST(Cpu, AFitKeepsNoMemoryWhetherItEndsOrIsCancelled) {
  const Sample sample = sample_of<float>(200'003, 3);
  const auto in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const auto fit_until = [&](int rounds) {
    const Context context({.threads = 1, .progress = [=](const FitProgress& now) { return now.iterations < rounds; }});
    fit(PreparedData(context, view_of(sample.points)), {.k = 8, .max_iter = 3});
  };
  const std::size_t before = in_use();
  fit_until(9);
  EXPECT_THROW(fit_until(2), Cancelled);
  EXPECT_LT(in_use(), before + sample.points.n / 2);
}

TEST(Cpu, ALongColumnReportsItsRoundsAndNotTheirRehearsal) {
  const Sample sample = sample_of<float>(30'011, 1);
  std::vector<int> seen;
  const auto note = [&](const FitProgress& progress) {
    seen.push_back(progress.iterations);
    return true;
  };
  const PreparedData data(Context({.progress = note}), view_of(sample.points));
  FitOptions options{.k = 9, .init = "first", .max_iter = 4, .strategy = "sorted"};
  const Fit sorted = fit(data, options);
  EXPECT_EQ(seen, (std::vector{0, 1, 2, 3, 4}));
  options.strategy = "filtered";
  EXPECT_TRUE(same_bits(sorted, fit(data, options)));
}

TEST(Cpu, WhatIsForTheGpuIsRefused) {
  const float value = 0;
  EXPECT_TRUE(
      refuses("Backend::cuda", [&] { PreparedData(Context(), {&value, Element::float32, 1, 1, 0, Memory::device}); }));
}

TEST(FrontDoor, OnlyTheEngineCanBeNamed) {
  const std::vector<double> values{1, 2};
  const Points points = points_of(values, 1);
  EXPECT_EQ(fastest_kmeans({2, 1, 1}, 10).name, "tuned-cpu");
  EXPECT_TRUE(refuses("choose tuned-cpu or tuned-cuda", [&] { fit(points, {.k = 1, .implementation = "serial"}); }));
}

}  // namespace
}  // namespace kmbench
