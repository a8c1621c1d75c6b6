// Batches, whose small problems a GPU fits together.
#include <cmath>
#include <limits>

#include "tests/library/fixture.hpp"

namespace kmbench {
namespace {

class Batches : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (const std::string reason = why_unavailable(GetParam()); !reason.empty()) GTEST_SKIP() << reason;
  }

  /// Consecutive rows of a table.
  static std::vector<MatrixView> cut(const Points& points, std::initializer_list<std::size_t> sizes) {
    std::vector<MatrixView> problems;
    const auto* rows = static_cast<const std::byte*>(points.data);
    for (const std::size_t n : sizes) rows += n * problems.emplace_back(rows, points.type, n, points.d).row_bytes();
    return problems;
  }

  /// Each answer must be that of one CPU thread, and a GPU must stack at least so many problems.
  static void expect_own_answers(std::span<const MatrixView> problems, FitOptions options, std::size_t stacked) {
    options.with_distances = true;
    const std::vector<Fit> fits = fit_batch(Context({.backend = GetParam(), .threads = 2}), problems, options);
    ASSERT_EQ(fits.size(), problems.size());
    const std::span<const double> weights = options.weights;
    for (std::size_t p = 0, first = 0; p < problems.size(); first += problems[p++].n) {
      SCOPED_TRACE("problem " + std::to_string(p) + ", d = " + std::to_string(problems[p].d) + ", " + options.init);
      if (weights.size() > problems[p].n) options.weights = weights.subspan(first, problems[p].n);
      const Fit expected = fit(PreparedData(Context({.threads = 1}), problems[p]), options);
      EXPECT_TRUE(same_bits(fits[p], expected));
      EXPECT_EQ(fits[p].counts, expected.counts);
      EXPECT_EQ(fits[p].squared_distances, expected.squared_distances);
      EXPECT_EQ(fits[p].notices, expected.notices);
    }
    if (GetParam() == Backend::cpu) return;
    EXPECT_GE(static_cast<std::size_t>(std::ranges::count(fits, "stacked", &Fit::strategy)), stacked);
  }

  static std::vector<double> uneven_weights(std::size_t n) {
    std::vector<double> weights(n);
    for (std::size_t i = 0; i < n; ++i) weights[i] = static_cast<double>(i * i % 7) / 3;
    return weights;
  }
};

TEST_P(Batches, ProblemsOfAnySizeAndWidthGetTheirOwnAnswers) {
  for (const std::size_t d : {2U, 8U, 37U, 132U}) {
    const Sample sample = sample_of<float>(5500, d);
    // A block makes all the rounds of a small problem, and a large one is cut into parts.
    for (const auto& problems : {cut(sample.points, {70, 333, 256}), cut(sample.points, {4501, 70, 900})}) {
      expect_own_answers(problems, {.k = 11, .max_iter = 4}, 3);
      expect_own_answers(problems, {.k = 70, .init = "random", .max_iter = 3}, 3);
    }
  }
}

TEST_P(Batches, ManyCentresInFewColumnsKeepExactLabels) {
  for (const Sample& sample : {sample_of<std::uint8_t>(3400, 2), sample_of<float>(3400, 20)})
    expect_own_answers(cut(sample.points, {2500, 900}), {.k = 200, .init = "random", .max_iter = 6}, 2);
}

TEST_P(Batches, TakeEveryOption) {
  const std::vector<double> weights = uneven_weights(2000);
  for (const Sample& sample : {sample_of<std::uint8_t>(2000, 3), sample_of<double>(2000, 20)}) {
    for (const auto& problems : {cut(sample.points, {500, 700, 800}), cut(sample.points, {1500, 300, 200})}) {
      expect_own_answers(problems, {.k = 6, .max_iter = 0}, 3);
      expect_own_answers(problems, {.k = 6, .max_iter = 40, .weights = weights, .tol = 0.01}, 3);
      expect_own_answers(problems, {.k = 5, .init = "random", .restarts = 3, .max_iter = 2, .tol = 1e-3}, 3);
      expect_own_answers(
          problems,
          {.k = 7, .init = "first", .restarts = 2, .max_iter = 3, .weights = weights, .metric = Metric::cosine}, 3);
    }
  }
  expect_own_answers(cut(sample_of<std::uint8_t>(900, 2).points, {300, 300, 300}),
                     {.k = 4, .integer_centroids = true, .weights = std::span(weights).first(300)}, 3);
}

TEST_P(Batches, OneColumnGetsTheSameOptimum) {
  const Sample sample = sample_of<float>(6000, 1);
  const std::vector<double> weights = uneven_weights(6000);
  for (const std::size_t k : {1U, 2U, 16U}) {
    expect_own_answers(cut(sample.points, {4097, 40, 1024, 839}), {.k = k, .max_iter = 0}, 4);
    expect_own_answers(cut(sample.points, {4097, 40, 1024, 839}), {.k = k, .weights = weights}, 4);
  }
  expect_own_answers(cut(sample_of<std::uint8_t>(6000, 1).points, {3000, 3000}), {.k = 9, .weights = weights}, 2);
}

TEST_P(Batches, AwkwardProblemsLeaveTheOthersTogether) {
  std::mt19937 random(1);  // NOLINT(cert-msc*)
  for (const std::size_t d : {1U, 6U}) {
    std::vector<float> values(1500 * d);
    for (float& value : values) value = static_cast<float>(random()) * 0x1p-32F;
    // One distinct row, a lattice of ties, and a fill value.
    std::fill_n(values.begin(), 300 * d, 2);
    for (std::size_t at = 300 * d; at < 600 * d; ++at) values[at] = static_cast<float>(at / d % 12);
    values[701 * d] = 9.97e36F;
    const std::vector<MatrixView> problems = cut(points_of(values, d), {300, 300, 300, 300, 300});
    expect_own_answers(problems, {.k = 5, .max_iter = 5}, 2);
    expect_own_answers(problems, {.k = 5, .init = "random", .max_iter = 5, .empty = EmptyClusters::relocate}, 2);
    const std::vector<double> equal_centres(3 * d, 0.5);
    expect_own_answers(problems, {.start = equal_centres, .max_iter = 3}, 3);
    expect_own_answers(problems, {.start = equal_centres, .max_iter = 3, .empty = EmptyClusters::relocate}, 0);
  }
}

TEST_P(Batches, IntegerCentroidsRefuseWholeValuesThatAreTooLarge) {
  const Context context({.backend = GetParam(), .threads = 2});
  const FitOptions options{.k = 3, .init = "first", .integer_centroids = true};
  std::vector<double> values(1200);
  for (std::size_t at = 0; at < values.size(); ++at) values[at] = static_cast<double>(at % 251);
  const std::vector<MatrixView> problems = cut(points_of(values, 2), {200, 200, 200});
  expect_own_answers(problems, options, 3);
  for (const double whole : {1e101, std::numeric_limits<double>::infinity()}) {
    values[400 + 13] = whole;
    EXPECT_TRUE(refuses("row 7, column 2", [&] { fit(PreparedData(context, problems[1]), options); })) << whole;
    EXPECT_TRUE(refuses("row 7, column 2", [&] { fit_batch(context, problems, options); })) << whole;
  }
}

INSTANTIATE_TEST_SUITE_P(On, Batches, testing::Values(Backend::cpu, Backend::cuda),
                         [](const auto& test) { return test.param == Backend::cpu ? "Cpu" : "Cuda"; });

}  // namespace
}  // namespace kmbench
