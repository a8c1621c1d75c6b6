// The search for a start, and its stream.
#include <cmath>

#include "kmbench/kmbench.hpp"
#include "tests/library/fixture.hpp"

namespace kmbench {
namespace {

class Search : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (const std::string reason = why_unavailable(GetParam()); !reason.empty()) GTEST_SKIP() << reason;
  }

  static PreparedData prepared(const Points& points, int threads = 2, std::size_t memory_limit = 0) {
    return {Context({.backend = GetParam(), .threads = threads, .memory_limit = memory_limit}), view_of(points)};
  }
};
INSTANTIATE_TEST_SUITE_P(On, Search, testing::Values(Backend::cpu, Backend::cuda),
                         [](const auto& test) { return test.param == Backend::cpu ? "Cpu" : "Cuda"; });

std::vector<double> uneven_weights(std::size_t n) {
  std::vector<double> weights(n);
  for (std::size_t i = 0; i < n; ++i) weights[i] = static_cast<double>(i % 5) * 0.3;
  return weights;
}

TEST_P(Search, GivesTheSameBitsOnAnyBackendThreadsAndMemory) {
  const Sample wide = sample_of<float>(20'011, 70);
  const Sample many = sample_of<std::uint8_t>(24'001, 6);
  const std::vector<double> weights = uneven_weights(wide.points.n);
  for (const auto& [points, options] :
       {std::pair(wide.points, FitOptions{.k = 37, .max_iter = 0, .passes = 3}),
        std::pair(wide.points,
                  FitOptions{.k = 5, .max_iter = 0, .weights = weights, .metric = Metric::cosine, .passes = 2}),
        std::pair(many.points, FitOptions{.k = 4100, .max_iter = 0, .passes = 4})}) {
    const Fit expected = expected_fit(points, options);
    EXPECT_TRUE(same_bits(fit(prepared(points, 5), options), expected));
    EXPECT_TRUE(same_bits(fit(prepared(points, 2, options.k > 100 ? 18 << 20 : 4 << 20), options), expected));
    FitOptions forced = options;
    forced.strategy = GetParam() == Backend::cuda ? "int8-mma" : "int8";
    EXPECT_TRUE(same_bits(fit(prepared(points), forced), expected));
    // So it was the search that gave them.
    FitOptions seeded = options;
    seeded.init = "kmeans++";
    seeded.passes = 0;
    EXPECT_LT(expected.inertia, 0.95 * expected_fit(points, seeded).inertia);
  }
}

TEST_P(Search, EndsBelowLloydsRoundsFromKMeansPlusPlus) {
  const Sample sample = sample_of<float>(8191, 24);
  const PreparedData data = prepared(sample.points);
  const double lloyd = fit(data, {.k = 256, .init = "kmeans++"}).inertia;
  EXPECT_LT(fit(data, {.k = 256, .max_iter = 0}).inertia, 0.99 * lloyd);
  EXPECT_LT(fit(data, {.k = 256, .max_iter = 0, .passes = 20}).inertia,
            fit(data, {.k = 256, .max_iter = 0, .passes = 3}).inertia);
}

TEST_P(Search, LeavesToKMeansPlusPlusWhatInt8CannotResolve) {
  const Sample sample = sample_of<double>(3001, 8);
  const auto* x = static_cast<const double*>(sample.points.data);
  std::vector<double> filled(x, x + sample.points.n * 8);
  std::vector<double> apart = filled;
  filled[77] = 9.97e36;
  for (std::size_t at = 0; at < apart.size(); ++at) apart[at] += at / 8 % 2 == 0 ? 1e8 : 0;
  std::vector<double> weights(sample.points.n, 1);
  weights[5] = 1e12;
  for (FitOptions options :
       {FitOptions{.k = 40, .max_iter = 0}, FitOptions{.k = 40, .max_iter = 0, .weights = weights}}) {
    for (const Points& points : {points_of(filled, 8), options.weights.empty() ? points_of(apart, 8) : sample.points}) {
      options.init = "search";
      const Fit searched = fit(prepared(points), options);
      options.init = "kmeans++";
      EXPECT_TRUE(same_bits(searched, expected_fit(points, options)));
    }
  }
}

TEST_P(Search, KeepsWholeCentresWhole) {
  for (const auto& [d, k] : {std::pair<std::size_t, std::size_t>(9, 40), {3, 1100}}) {
    const Sample sample = sample_of<std::uint8_t>(5003, d);
    const Fit start = fit(prepared(sample.points), {.k = k, .max_iter = 0, .integer_centroids = true});
    EXPECT_TRUE(std::ranges::all_of(start.centres, [](double value) { return value == std::trunc(value); }));
  }
}

TEST_P(Search, FewColumnsArePrunedAtAnyK) {
  const Sample sample = sample_of<float>(40'009, 2);
  const FitOptions options{.k = 2000, .max_iter = 3};
  const Fit fitted = fit(prepared(sample.points, 3), options);
  EXPECT_EQ(fitted.strategy, GetParam() == Backend::cpu ? "cells" : "blocks");
  EXPECT_TRUE(same_bits(fitted, expected_fit(sample.points, options)));
  EXPECT_EQ(fitted.empty_clusters, 0U);
}

TEST_P(Search, PassesNeedTheSearch) {
  const Sample sample = sample_of<float>(100, 5);
  const PreparedData data = prepared(sample.points);
  for (const FitOptions& options : {FitOptions{.k = 2, .init = "random", .passes = 2}, FitOptions{.k = 2, .passes = -1},
                                    FitOptions{.k = 2, .passes = 10'001}})
    EXPECT_TRUE(refuses("passes", [&] { fit(data, options); })) << options.passes;
}

struct Stream {
  std::vector<double> centres;
  std::vector<double> values;
  MiniBatchHistory history{values};

  Stream(std::size_t k, std::size_t d) : centres(k * d), values(k * (d + MiniBatchHistory::extra_columns)) {}

  void take(const PreparedData& batch, FitOptions options) {
    if (history.rows_seen > 0) options.start = centres;
    partial_fit(batch, options, history, {.centres = centres.data()});
  }
};

TEST_P(Search, AStreamGivesTheSameBitsOnAnyBackendAndMemory) {
  const std::vector<double> weights = uneven_weights(3001);
  for (const FitOptions& options :
       {FitOptions{.k = 50, .init = "random"}, FitOptions{.k = 7, .weights = weights, .metric = Metric::cosine}}) {
    Stream expected(options.k, 20);
    Stream found(options.k, 20);
    std::vector<double> inertias;
    const Sample fresh = sample_of<float>(3001, 20, 99);
    for (unsigned seed = 1; seed <= 8; ++seed) {
      const Sample batch = sample_of<float>(3001, 20, seed);
      expected.take(PreparedData(Context({.threads = 1}), view_of(batch.points)), options);
      found.take(prepared(batch.points, 3, seed % 2 == 0 ? 4 << 20 : 0), options);
      inertias.push_back(
          expected_fit(fresh.points, {.start = found.centres, .max_iter = 0, .metric = options.metric}).inertia);
    }
    EXPECT_EQ(found.centres, expected.centres);
    EXPECT_EQ(found.values, expected.values);
    EXPECT_EQ(found.history.rows_seen, 8 * 3001U);
    EXPECT_LT(inertias.back(), inertias.front());
  }
}

TEST_P(Search, AStreamRefusesAHistoryOfAnotherSize) {
  const Sample sample = sample_of<float>(100, 5);
  Stream stream(3, 5);
  EXPECT_THROW(stream.take(prepared(sample.points), {.k = 2}), InputError);
  EXPECT_EQ(stream.history.rows_seen, 0U);
}

}  // namespace
}  // namespace kmbench
