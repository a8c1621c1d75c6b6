// Whole fits: the default start, the options, batches, and little memory.
#include <cmath>

#include "kmbench/kmbench.hpp"
#include "tests/library/fixture.hpp"

namespace kmbench {
namespace {

class Fits : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (const std::string reason = why_unavailable(GetParam()); !reason.empty()) GTEST_SKIP() << reason;
  }

  static Context context(int threads = 2, std::size_t memory_limit = 0) {
    return Context({.backend = GetParam(), .threads = threads, .memory_limit = memory_limit});
  }
  static PreparedData prepared(const Points& points) { return {context(), view_of(points)}; }
};
INSTANTIATE_TEST_SUITE_P(On, Fits, testing::Values(Backend::cpu, Backend::cuda),
                         [](const auto& test) { return test.param == Backend::cpu ? "Cpu" : "Cuda"; });

std::vector<double> cycle_of(std::initializer_list<double> values, std::size_t n) {
  std::vector<double> all(n);
  for (std::size_t i = 0; i < n; ++i) all[i] = std::data(values)[i % values.size()];
  return all;
}

TEST_P(Fits, OneSeedGivesOneStartOnAnyBackendThreadsAndMemory) {
  for (const Sample& sample :
       {sample_of<float>(150'001, 9), sample_of<std::uint8_t>(30'011, 40), sample_of<double>(5003, 2)}) {
    const std::vector<double> weights = cycle_of({0.5, 0, 7}, sample.points.n);
    for (const FitOptions& options :
         {FitOptions{.k = 70, .seed = 5, .max_iter = 0},
          FitOptions{.k = 3, .max_iter = 0, .weights = weights, .metric = Metric::cosine}}) {
      const Fit expected = expected_fit(sample.points, options);
      EXPECT_TRUE(same_bits(fit(PreparedData(context(5), view_of(sample.points)), options), expected));
      EXPECT_TRUE(same_bits(fit(PreparedData(context(2, 4 << 20), view_of(sample.points)), options), expected));
      FitOptions other = options;
      ++other.seed;
      EXPECT_FALSE(same_bits(expected_fit(sample.points, other), expected));
    }
  }
}

TEST_P(Fits, TheStartFindsRareRowsAtEveryScale) {
  // The fill values outnumber a summary, and the five rows at 1e6 hide the three at 1e3 in turn.
  std::vector<float> values(300'000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = i % 7 == 0 ? 1e30F : static_cast<float>(i % 101) / 100;
  std::fill_n(&values[123'453], 5, 1e6F);
  std::fill_n(&values[222'223], 3, 1e3F);
  const PreparedData data = prepared(points_of(values, 1));
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    std::vector<std::size_t> counts = fit(data, {.k = 4, .seed = seed}).counts;
    std::ranges::sort(counts);
    EXPECT_EQ(std::pair(counts[0], counts[1]), (std::pair<std::size_t, std::size_t>(3, 5))) << seed;
  }
}

TEST_P(Fits, NoStartTakesARowOfNoWeight) {
  for (const std::size_t n : {600, 60'000}) {
    const std::vector<double> values = cycle_of({-1e9, 1, 2, 1e9, 3, 4}, n);
    const std::vector<double> weights = cycle_of({0, 1, 2, 0, 1e-3, 5}, n);
    for (const char* init : {"kmeans++", "sampled-kmeans++", "median-cut", "random", "first"}) {
      const Fit start = fit(prepared(points_of(values, 1)), {.k = 4, .init = init, .max_iter = 0, .weights = weights});
      EXPECT_TRUE(std::ranges::is_permutation(start.centres, std::vector<double>{1, 2, 3, 4})) << init;
    }
  }
}

TEST_P(Fits, IntegerCentroidsStartWholeFromRowsOfFloats) {
  const std::vector<double> values = cycle_of({0, 1, 10, 13}, 600);
  for (const char* init : {"auto", "median-cut"}) {
    const Fit start =
        fit(prepared(points_of(values, 1)), {.k = 2, .init = init, .max_iter = 0, .integer_centroids = true});
    for (const double centre : start.centres) EXPECT_EQ(centre, static_cast<int>(centre)) << init;
  }
}

TEST_P(Fits, TheStartFollowsTheWeights) {
  // Without weights, the many rows on the left would get nearly all the centres.
  std::vector<double> values(100'000);
  std::vector<double> weights(values.size(), 1e-9);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i);
  std::fill(weights.end() - 500, weights.end(), 1e6);
  for (const char* init : {"kmeans++", "sampled-kmeans++", "median-cut", "random"}) {
    const Fit start = fit(prepared(points_of(values, 1)), {.k = 8, .init = init, .max_iter = 0, .weights = weights});
    EXPECT_GE(std::ranges::min(start.centres), 99'500) << init;
  }
}

TEST_P(Fits, WholeWeightsEqualRepeatedRows) {
  for (const std::size_t d : {1, 3, 40}) {
    const Sample sample = sample_of<float>(3001, d);
    const auto* x = static_cast<const float*>(sample.points.data);
    const std::vector<double> weights = cycle_of({2, 0, 1, 5}, sample.points.n);
    std::vector<float> repeated;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      for (int copy = 0; copy < weights[i]; ++copy) repeated.insert(repeated.end(), x + i * d, x + (i + 1) * d);
    }
    const Fit plain = fit(prepared(points_of(repeated, d)), {.k = 9, .init = "first", .tol = 1e-3});
    const Fit weighted = fit(prepared(sample.points), {.k = 9, .init = "first", .weights = weights, .tol = 1e-3});
    EXPECT_TRUE(std::ranges::equal(weighted.centres, plain.centres));
    EXPECT_EQ(weighted.iterations, plain.iterations);
    EXPECT_NEAR(weighted.inertia / plain.inertia, 1, 1e-12);
  }
}

TEST_P(Fits, OptionsKeepTheFastStrategies) {
  const Sample narrow = sample_of<float>(20'011, 3);
  const Sample wide = sample_of<float>(4099, 256);
  const std::vector<double> weights = cycle_of({0.3, 2}, narrow.points.n);
  FitOptions options{.k = 200,
                     .max_iter = 3,
                     .weights = weights,
                     .metric = Metric::cosine,
                     .empty = EmptyClusters::relocate,
                     .tol = 1e-9};
  EXPECT_EQ(fit(prepared(narrow.points), options).strategy, "cells");
  options.weights = options.weights.first(wide.points.n);
  EXPECT_EQ(fit(prepared(wide.points), options).strategy, "int8");
  const FitOptions unweighted{.k = 9, .empty = EmptyClusters::relocate, .tol = 1e-4};
  EXPECT_EQ(fit(prepared(sample_of<std::uint8_t>(5003, 1).points), unweighted).strategy, "histogram");
  EXPECT_EQ(fit(prepared(sample_of<double>(5003, 1).points), unweighted).strategy, "sorted");
}

TEST_P(Fits, OnlyAFitWarnsOfEmptyClusters) {
  const std::vector<double> values{1, 2, 50};
  const std::vector<double> centres{0, 40, 900};
  const std::vector<double> weights{1, 1, 0};
  const PreparedData data = prepared(points_of(values, 1));
  EXPECT_TRUE(fit(data, {.start = centres, .max_iter = 0}).notices.empty());
  EXPECT_EQ(fit(data, {.start = centres}).notices.at(0), "1 of the 3 clusters is empty");
  EXPECT_EQ(fit(data, {.start = centres, .weights = weights}).notices.at(0), "2 of the 3 clusters are empty");
}

TEST_P(Fits, PredictionTakesTheMetric) {
  const std::vector<double> values{1, 0.1};
  const std::vector<double> centres{0, 1, 50, 0};
  const PreparedData data = prepared(points_of(values, 2));
  EXPECT_EQ(predict(data, centres).at(0), 0U);
  EXPECT_EQ(predict(data, centres, Metric::cosine).at(0), 1U);
  EXPECT_EQ(predict(data, centres).at(0), 0U);
}

TEST_P(Fits, BadOptionsAreRefusedByName) {
  const std::vector<double> values{1, 2, 0, 0, 5, 6};
  const PreparedData data = prepared(points_of(values, 2));
  const auto with_weights = [&](const std::vector<double>& weights) {
    return [&data, weights] { fit(data, {.k = 2, .weights = weights}); };
  };
  EXPECT_TRUE(refuses("2 weights for 3 points", with_weights({1, 1})));
  EXPECT_TRUE(refuses("weight of row 2 is -1", with_weights({1, -1, 1})));
  EXPECT_TRUE(refuses("weight of row 3 is NaN", with_weights({1, 1, NAN})));
  EXPECT_TRUE(refuses("every weight is zero", with_weights({0, 0, 0})));
  EXPECT_TRUE(refuses("tol is -1", [&] { fit(data, {.k = 2, .tol = -1}); }));
  for (const char* init : {"kmeans++", "random", "first"})
    EXPECT_TRUE(refuses("row 2 of the points is all zeros",
                        [&] { fit(data, {.k = 1, .init = init, .metric = Metric::cosine}); }));
  EXPECT_TRUE(refuses("row 2 of the start is all zeros", [&] { predict(data, values, Metric::cosine); }));
  EXPECT_TRUE(
      refuses("whole numbers", [&] { fit(data, {.k = 1, .integer_centroids = true, .metric = Metric::cosine}); }));
}

/// Product quantisation's problems: each is some of a table's columns.
std::vector<MatrixView> column_groups(const Points& points, std::size_t d) {
  std::vector<MatrixView> views;
  for (std::size_t c = 0; c < points.d; c += d)
    views.push_back({static_cast<const float*>(points.data) + c, Element::float32, points.n, d, points.d});
  return views;
}

TEST_P(Fits, EachAnswerOfABatchIsThatOfItsOwnCall) {
  const Sample sample = sample_of<float>(2003, 56);
  const std::vector<MatrixView> problems = column_groups(sample.points, 8);
  const std::vector<double> weights = cycle_of({1, 0.25, 3}, problems.size() * 2003);
  const std::vector<double> starts = cycle_of({3, 250, 90, 17, 160, 201, 44, 120, 9, 77, 230}, problems.size() * 5 * 8);
  for (const int threads : {1, 3, 9}) {
    const Context shared = context(threads);
    const std::vector<Fit> seeded = fit_batch(shared, problems, {.k = 16, .max_iter = 7});
    const std::vector<Fit> given = fit_batch(shared, problems, {.k = 5, .start = starts, .weights = weights});
    ASSERT_EQ(std::pair(seeded.size(), given.size()), std::pair(problems.size(), problems.size()));
    for (std::size_t p = 0; p < problems.size(); ++p) {
      const PreparedData own(Context(), problems[p]);
      EXPECT_TRUE(same_bits(seeded[p], fit(own, {.k = 16, .max_iter = 7})));
      EXPECT_TRUE(same_bits(given[p], fit(own, {.start = std::span(starts).subspan(p * 40, 40),
                                                .weights = std::span(weights).subspan(p * 2003, 2003)})));
    }
  }
}

TEST_P(Fits, ABatchNamesItsFirstBadProblemAndCanBeCancelled) {
  std::vector<float> values(std::size_t{100} * 12, 1);
  std::vector<MatrixView> problems = column_groups(points_of(values, 12), 2);
  const Context watched({.backend = GetParam(), .threads = 2, .progress = [](const FitProgress&) { return false; }});
  EXPECT_THROW(fit_batch(watched, problems, {.k = 1}), Cancelled);
  values[12 + 7] = values[11] = NAN;
  EXPECT_TRUE(refuses("problem 4: row 2, column 2", [&] { fit_batch(context(), problems, {.k = 1}); }));
  problems[2].n = 4;
  EXPECT_TRUE(refuses("problem 3 of 6: k = 5", [&] { fit_batch(context(), problems, {.k = 5}); }));
  ++problems[2].d;
  EXPECT_TRUE(refuses("problem 3 has 3 columns", [&] { fit_batch(context(), problems, {.k = 1}); }));
  EXPECT_TRUE(fit_batch(context(), {}, {.k = 1}).empty());
}

TEST_P(Fits, SparseRowsAreForTheCpuAndGiveTheBitsOfDenseOnes) {
  const std::vector<float> dense{0, 1, 0, 0, 0, 0, 5, 0, 2, 4, 0, 2};
  const std::vector<float> values{1, 2, 5, 1, 2, 3};
  const std::vector<std::int32_t> columns{1, 2, 0, 0, 2, 0};
  const std::vector<std::int32_t> row_starts{0, 1, 1, 3, 6};
  const MatrixView rows = csr_view(values, columns, row_starts, 3);
  const FitOptions options{.k = 2, .init = "first", .with_distances = true};
  const Fit found = fit(PreparedData(Context(), rows), options);
  const Fit expected = fit(prepared(points_of(dense, 3)), options);
  EXPECT_TRUE(same_bits(found, expected));
  EXPECT_EQ(found.squared_distances, (std::vector<double>(4, 0.25)));
  EXPECT_EQ(expected.squared_distances, found.squared_distances);
  EXPECT_TRUE(refuses("only k-means", [&] { nearest(PreparedData(Context(), rows)); }));
  if (GetParam() == Backend::cuda) {
    EXPECT_TRUE(refuses("on the CPU", [&] { const PreparedData data(context(), rows); }));
  }
}

TEST_P(Fits, BoundedSizesGiveOneAnswerOnAnyBackend) {
  const Sample sample = sample_of<float>(1000, 9);
  const FitOptions options{.k = 40, .size_min = 24, .size_max = 26};
  const Fit found = fit(prepared(sample.points), options);
  EXPECT_TRUE(same_bits(found, fit(PreparedData(Context({.threads = 1}), view_of(sample.points)), options)));
  EXPECT_GE(std::ranges::min(found.counts), 24U);
  EXPECT_LE(std::ranges::max(found.counts), 26U);
}

TEST_P(Fits, InLittleMemoryChunksGiveTheSameBits) {
  for (const Sample& sample : {sample_of<float>(1'200'007, 2), sample_of<Float16>(40'009, 130)}) {
    const std::vector<double> weights = cycle_of({0.7, 0, 3}, sample.points.n);
    const PreparedData data(context(2, 4 << 20), view_of(sample.points));
    // The start's last centre is far away, and so is relocated.
    std::vector<double> start(5 * sample.points.d, -1e4);
    for (std::size_t at = 0; at < 4 * sample.points.d; ++at) start[at] = sample.points.at(0, at);
    const FitOptions options{.start = start,
                             .max_iter = 4,
                             .weights = weights,
                             .metric = Metric::cosine,
                             .empty = EmptyClusters::relocate,
                             .tol = 1e-7};
    const Fit chunked = fit(data, options);
    EXPECT_TRUE(chunked.strategy.ends_with(" in chunks")) << chunked.strategy;
    EXPECT_TRUE(same_bits(chunked, expected_fit(sample.points, options)));
    EXPECT_EQ(predict(data, start), predict(prepared(sample.points), start));
    EXPECT_TRUE(refuses("lower k", [&] { fit(data, {.k = 40'000, .init = "first"}); }));
    EXPECT_TRUE(same_bits(fit(data, options), chunked));
  }
}

}  // namespace
}  // namespace kmbench
