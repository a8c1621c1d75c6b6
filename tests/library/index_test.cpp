#include "kmbench/kmbench.hpp"
#include "tests/library/fixture.hpp"

namespace kmbench {
namespace {

struct Indexes : testing::TestWithParam<Backend> {
  void SetUp() override {
    if (const std::string reason = why_unavailable(GetParam()); !reason.empty()) GTEST_SKIP() << reason;
  }

  static NearestIndex index_of(const Points& points, const IndexOptions& options = {}) {
    return NearestIndex(PreparedData(Context({.backend = GetParam(), .threads = 3}), view_of(points)), options);
  }
};

/// Of the CPU's own choice, which the conformance suite holds to the reference.
testing::AssertionResult is_answer_to(const NearestAnswer& found, const NearestJob& job) {
  const NearestResult expected = [&] {
    const NearestIndex index(PreparedData(Context({.threads = 1}), view_of(job.points)), {job.metric});
    return job.has_queries() ? index.search(view_of(job.queries), job.k) : index.search(job.k);
  }();
  if (!std::ranges::equal(found.neighbours, expected.neighbours))
    return testing::AssertionFailure() << "other neighbours";
  if (!std::ranges::equal(found.distances, expected.distances)) return testing::AssertionFailure() << "other distances";
  return testing::AssertionSuccess();
}

TEST_P(Indexes, OneServesManySearchesAndOutlivesItsContext) {
  ASSERT_GE(nearest_strategies(GetParam()).size(), 2U);
  for (const std::size_t d : {3U, 131U}) {
    const Sample points = sample_of<float>(1501, d);
    const Sample queries = sample_of<double>(45, d, 2);
    for (const std::string& strategy : nearest_strategies(GetParam())) {
      for (const Metric metric : {Metric::euclidean, Metric::cosine}) {
        SCOPED_TRACE(strategy + ", d = " + std::to_string(d));
        const NearestIndex index = index_of(points.points, {metric, strategy});
        EXPECT_EQ(index.strategy(), strategy);
        for (const std::size_t k : {1U, 70U, 9U}) {
          EXPECT_TRUE(
              is_answer_to(index.search(view_of(queries.points), k), {points.points, 1, k, queries.points, metric}));
          EXPECT_TRUE(is_answer_to(index.search(k), {points.points, 1, k, {}, metric}));
        }
      }
    }
  }
}

TEST_P(Indexes, ARadiusHoldsTheAllowedPointsWithinIt) {
  const std::vector<float> values{0, 1, 3, 4, 9};
  const std::vector<std::uint8_t> mask{1, 0, 1, 1, 1};
  const NearestIndex index = index_of(points_of(values, 1), {.mask = mask});
  const RadiusResult own = index.search_within(3);
  EXPECT_EQ(own.starts, (std::vector<std::size_t>{0, 1, 4, 6, 7, 7}));
  EXPECT_EQ(own.neighbours, (std::vector<std::uint32_t>{2, 0, 2, 3, 3, 0, 2}));
  EXPECT_EQ(own.distances, (std::vector<double>{3, 1, 2, 3, 1, 3, 1}));
  EXPECT_EQ(index.search_within(view_of(points_of(std::vector<double>{7}, 1)), 3).neighbours,
            (std::vector<std::uint32_t>{4, 3}));
  EXPECT_TRUE(refuses("radius is nan", [&] { static_cast<void>(index.search_within(NAN)); }));
  EXPECT_TRUE(
      refuses("4 entries for 5 points", [&] { index_of(points_of(values, 1), {.mask = std::span(mask).first(4)}); }));
}

TEST_P(Indexes, TheChoiceFollowsTheDimensionThatThePointsFill) {
  constexpr std::size_t d = 24;
  const Sample noise = sample_of<float>(200'000, d);
  const Sample along = sample_of<float>(200'000, 1);
  std::vector<float> line;
  for (std::size_t i = 0; i < along.points.n; ++i)
    line.insert(line.end(), d, static_cast<float>(along.points.at(i, 0)));
  EXPECT_EQ(index_of(noise.points).strategy(), "int8");
  EXPECT_EQ(index_of(points_of(line, d)).strategy(), "tree");
}

TEST_P(Indexes, ManyQueriesGoInBatches) {
  const Sample points = sample_of<std::uint8_t>(9000, 70);
  const Sample queries = sample_of<std::uint8_t>(17'000, 70, 2);
  const NearestResult found = index_of(points.points).search(view_of(queries.points), 3);
  EXPECT_TRUE(is_answer_to(found, {points.points, 2, 3, queries.points}));
  // That search is in batches too.
  for (std::size_t q = 0; q < queries.points.n; q += 1699) {
    const MatrixView alone{static_cast<const std::uint8_t*>(queries.points.data) + q * 70, Element::uint8, 1, 70, 70};
    EXPECT_TRUE(
        std::ranges::equal(found.neighbours.subspan(3 * q, 3), index_of(points.points).search(alone, 3).neighbours));
  }
}

TEST_P(Indexes, AFewQueriesBearRepeatedRowsAndFillValues) {
  constexpr std::size_t d = 140;
  const Sample sample = sample_of<float>(13'001, d);
  std::vector<float> values(static_cast<const float*>(sample.points.data),
                            static_cast<const float*>(sample.points.data) + sample.points.n * d);
  for (std::size_t row = 0; row < sample.points.n; row += 5) std::fill_n(&values[row * d], d, 128);
  values[3 * d + 1] = values[9001 * d] = 9.97e36F;
  const Points points = points_of(values, d);
  const NearestIndex index = index_of(points, {.strategy = "int8"});
  for (const auto& [count, k] : {std::pair{1U, 10U}, {17U, 100U}, {70U, 1U}}) {
    const Points queries{&values[d], Element::float32, count, d};
    EXPECT_TRUE(is_answer_to(index.search(view_of(queries), k), {points, 1, k, queries}));
  }
}

TEST_P(Indexes, WritesToTheCallersArrays) {
  const std::vector<float> values{0, 1, 5};
  const NearestIndex index = index_of(points_of(values, 1));
  std::array<std::uint32_t, 3> neighbours{};
  std::array<double, 3> distances{};
  index.search(nullptr, 1, {neighbours, distances}, Memory::host);
  EXPECT_EQ(neighbours, (std::array{1U, 0U, 1U}));
  EXPECT_EQ(distances, (std::array{1.0, 1.0, 4.0}));
  EXPECT_TRUE(refuses("it needs 6 of each", [&] { index.search(nullptr, 2, {neighbours, distances}, Memory::host); }));
}

TEST_P(Indexes, QueriesMayHaveAStride) {
  const std::vector<float> points{0, 0, 10, 0, 0, 10};
  const std::vector<float> rows{9, 0, NAN, 0, 7, NAN};
  const NearestResult found = index_of(points_of(points, 2)).search({rows.data(), Element::float32, 2, 2, 3}, 1);
  EXPECT_TRUE(std::ranges::equal(found.neighbours, std::array{1U, 2U}));
  EXPECT_TRUE(std::ranges::equal(found.distances, std::array{1.0, 3.0}));
}

TEST_P(Indexes, BadQuestionsAreNamed) {
  const Sample points = sample_of<float>(10, 2);
  const NearestIndex index = index_of(points.points, {Metric::cosine});
  const auto ask = [&](const std::vector<float>& values, std::size_t d, std::size_t k) {
    return [=] { static_cast<void>(index.search(view_of(points_of(values, d)), k)); };
  };
  EXPECT_TRUE(refuses("from 1 to 9, the number of other points", [&] { static_cast<void>(index.search(10)); }));
  EXPECT_TRUE(refuses("k = 11 must be from 1 to 10", ask({1, 2}, 2, 11)));
  EXPECT_TRUE(refuses("k = 0", ask({1, 2}, 2, 0)));
  EXPECT_TRUE(refuses("the queries have 3 columns, and the points 2", ask({1, 2, 3}, 3, 1)));
  EXPECT_TRUE(refuses("no queries", ask({}, 2, 1)));
  EXPECT_TRUE(refuses("row 2, column 1 of the queries", ask({1, 2, NAN, 3}, 2, 1)));
  EXPECT_TRUE(refuses("row 2 of the queries", ask({1, 2, 0, 0}, 2, 1)));
  EXPECT_TRUE(refuses("tree, int8", [&] { index_of(points.points, {.strategy = "grid"}); }));
}

INSTANTIATE_TEST_SUITE_P(On, Indexes, testing::Values(Backend::cpu, Backend::cuda));

}  // namespace
}  // namespace kmbench
