// Prepared centres, the caller's own outputs, and errors as values.
#include <cmath>
#include <numeric>

#include "tests/library/fixture.hpp"

namespace kmbench {
namespace {

struct Applying : testing::TestWithParam<Backend> {
  void SetUp() override {
    if (const std::string reason = why_unavailable(GetParam()); !reason.empty()) GTEST_SKIP() << reason;
  }

  static Context context() { return Context({.backend = GetParam(), .threads = 3}); }
};

std::vector<double> first_rows(const Points& points, std::size_t count) {
  return points.visit([&](const auto* x) { return std::vector<double>(x, x + count * points.d); });
}

double squared_distance(const Points& points, std::size_t i, const double* centre) {
  return points.visit([&](const auto* x) {
    double sum = 0;
    for (std::size_t c = 0; c < points.d; ++c) {
      const double difference = x[i * points.d + c] - centre[c];
      sum += difference * difference;
    }
    return sum;
  });
}

/// By the contract's formula.
std::vector<std::uint32_t> nearest_centres(const Points& points, std::span<const double> centres) {
  std::vector<std::uint32_t> labels(points.n);
  std::vector<double> distances(centres.size() / points.d);
  for (std::size_t i = 0; i < points.n; ++i) {
    for (std::size_t j = 0; j < distances.size(); ++j)
      distances[j] = squared_distance(points, i, &centres[j * points.d]);
    labels[i] = static_cast<std::uint32_t>(std::ranges::min_element(distances) - distances.begin());
  }
  return labels;
}

void expect_applied(const PreparedCentres& prepared, std::span<const double> centres, const Points& points) {
  std::vector<std::uint32_t> labels(points.n, UINT32_MAX);
  prepared.predict(view_of(points), labels.data());
  EXPECT_EQ(labels, nearest_centres(points, centres));
  EXPECT_EQ(prepared.inertia(view_of(points)),
            inertia(points, {}, centres, {labels.data(), sizeof labels[0], points.n}));
}

template <class F>
Fault fault_of(const F& call) try {
  call();
  ADD_FAILURE() << "nothing was thrown";
  return {};
} catch (const DataError& error) {
  return error.fault();
}

/// The shapes reach each scorer on both backends.
constexpr std::array<std::pair<std::size_t, std::size_t>, 6> applied_shapes{
    {{1, 5}, {3, 300}, {20, 1}, {54, 40}, {131, 7}, {256, 150}}};

TEST_P(Applying, CentresServePointsOfAnyTypeAndNumber) {
  for (const auto& [d, k] : applied_shapes) {
    SCOPED_TRACE("d = " + std::to_string(d));
    const std::vector<double> centres = first_rows(sample_of<double>(k, d, 7).points, k);
    const PreparedCentres prepared(context(), centres, d);
    for (const Sample& sample : {sample_of<float>(1, d), sample_of<float>(501, d), sample_of<float>(30, d, 2),
                                 sample_of<std::uint8_t>(70, d), sample_of<double>(33, d), sample_of<Float16>(9, d)})
      expect_applied(prepared, centres, sample.points);
  }
}

TEST_P(Applying, AFarPointIsLabelledAndABadOneIsNamed) {
  for (const auto& [d, k] : applied_shapes) {
    SCOPED_TRACE("d = " + std::to_string(d));
    const std::vector<double> centres = first_rows(sample_of<double>(k, d, 7).points, k);
    const PreparedCentres prepared(context(), centres, d);
    std::vector<double> values = first_rows(sample_of<double>(90, d).points, 90);
    const Points points = points_of(values, d);
    double& odd = values[41 * d + d / 2];
    std::vector<std::uint32_t> labels(points.n);
    std::vector<double> distances(points.n * k);
    for (const double bad : {std::nan(""), -HUGE_VAL, 2e100}) {
      odd = bad;
      for (const Fault& fault : {fault_of([&] { prepared.predict(view_of(points), labels.data()); }),
                                 fault_of([&] { prepared.transform(view_of(points), distances.data()); })})
        EXPECT_EQ(std::tuple(fault.kind, fault.row, fault.column), std::tuple(Fault::Kind::not_finite, 41U, d / 2));
    }
    for (const double far : {1e4, 1e7, -1e12, 9.97e36, 1e100, 3.0}) {
      odd = far;
      expect_applied(prepared, centres, points);
    }
  }
}

TEST_P(Applying, FillValuesChangeNoAnswer) {
  constexpr std::size_t d = 130;
  const std::vector<double> clean = first_rows(sample_of<float>(1100, d).points, 1100);
  for (const float fill : {9.97e36F, -1e18F, 3e19F}) {
    std::vector<float> values(clean.begin(), clean.end());
    for (const std::size_t row : {3U, 500U, 501U}) values[row * d + 5] = fill;
    std::fill_n(&values[700 * d], d, fill / 2);
    const Points points = points_of(values, d);
    const PreparedData data(context(), view_of(points));
    for (const char* strategy : {"int8", "filtered"}) {
      const Fit found = fit(data, {.k = 40, .init = "first", .max_iter = 4, .strategy = strategy});
      const std::vector<std::uint32_t> labels = nearest_centres(points, found.centres);
      for (std::size_t i = 0; i < points.n; ++i) ASSERT_EQ(found.labels.at(i), labels[i]) << strategy << ", row " << i;
      EXPECT_TRUE(same_bits(found, expected_fit(points, {.k = 40, .init = "first", .max_iter = 4})));
    }
    const NearestResult by_products = NearestIndex(data, {.strategy = "int8"}).search(5);
    EXPECT_TRUE(
        std::ranges::equal(by_products.neighbours, NearestIndex(data, {.strategy = "tree"}).search(5).neighbours));
  }
}

template <class Real>
void expect_distances(const Context& context, std::size_t d, std::size_t k, double origin, double unit) {
  std::vector<double> centres = first_rows(sample_of<double>(k, d, 7).points, k);
  std::vector<double> wide = first_rows(sample_of<double>(131, d).points, 131);
  // One point lies almost on a centre, where the product cancels.
  std::copy_n(centres.begin(), d, wide.begin());
  for (std::vector<double>* table : {&centres, &wide}) {
    for (double& value : *table) value = origin + value * unit;
  }
  const std::vector<Real> values(wide.begin(), wide.end());
  const Points points = points_of(values, d);
  std::vector<Real> found(points.n * k, -1);
  PreparedCentres(context, centres, d).transform(view_of(points), found.data());
  const double bound = static_cast<double>(d + 5) * (sizeof(Real) == 4 ? 0x1p-18 : 0x1p-37);
  for (std::size_t at = 0; at < found.size(); ++at) {
    const double exact = std::sqrt(squared_distance(points, at / k, &centres[at % k * d]));
    ASSERT_NEAR(found[at], exact, bound * exact + std::numeric_limits<Real>::denorm_min())
        << "d = " << d << ", at " << at;
  }
}

TEST_P(Applying, DistancesAreWithinTheirBoundAtAnyScale) {
  for (const auto& [d, k] : applied_shapes) {
    for (const auto& [origin, unit] : {std::pair{0.0, 1.0}, {1e6, 1e-2}, {0, 1e-30}, {0, 1e30}}) {
      expect_distances<float>(context(), d, k, origin, unit);
      expect_distances<double>(context(), d, k, origin, unit);
    }
  }
}

// Values of few bits make terms that lie halfway between two sums, and a far row makes the sum leap.
TEST_P(Applying, TheInertiaHasTheBitsOfTheSumInOrder) {
  for (const std::size_t d : {3U, 37U, 64U}) {
    for (const int bits : {3, 17, 19, 21, 50}) {
      std::vector<double> values = first_rows(sample_of<double>(9001, d).points, 9001);
      for (double& value : values) value = std::floor(std::ldexp(value * 1.1, bits - 8));
      std::fill_n(values.begin(), 300 * d, 0);
      values[7000 * d] *= 0x1p9;
      const Points points = points_of(values, d);
      const std::vector<double> centre(d);
      std::vector<double> weights(bits % 2 == 0 ? points.n : 0);
      std::iota(weights.begin(), weights.end(), 0);
      std::vector<std::uint8_t> labels(points.n);
      EXPECT_EQ(PreparedCentres(context(), centre, d).inertia(view_of(points), weights),
                inertia(points, weights, centre, {labels.data(), 1, points.n}))
          << d << " columns of " << bits << " bits";
    }
  }
}

TEST_P(Applying, AFitWritesToTheCallersArrays) {
  const Sample sample = sample_of<float>(1001, 12);
  const FitOptions options{.k = 9, .restarts = 3, .max_iter = 12};
  const Fit expected = expected_fit(sample.points, options);
  const PreparedData data(context(), view_of(sample.points));
  std::vector<double> centres(expected.centres.size());
  std::vector<std::uint32_t> labels(sample.points.n);
  std::vector<std::size_t> counts(9);
  FitOutput output{centres.data(), {labels.data(), sizeof labels[0], labels.size()}, counts.data()};
  EXPECT_EQ(fit(data, options, output).inertia, expected.inertia);
  EXPECT_TRUE(std::ranges::equal(centres, expected.centres));
  EXPECT_EQ(labels, nearest_centres(sample.points, centres));
  EXPECT_EQ(counts, expected.counts);
  --output.labels.n;
  EXPECT_TRUE(refuses("it needs 1001", [&] { fit(data, options, output); }));
}

TEST_P(Applying, AnErrorSaysWhereItIs) {
  std::vector<double> values{1, 2, 3, 4, 0, 0};
  const MatrixView view = view_of(points_of(values, 2));
  const auto fault_with = [&](const FitOptions& options) {
    return fault_of([&] { fit(PreparedData(context(), view), options); });
  };
  const std::vector<double> odd{1, -1, 1};
  const Fault weight = fault_with({.k = 1, .weights = odd});
  EXPECT_EQ(std::tuple(weight.kind, weight.row, weight.value), std::tuple(Fault::Kind::bad_weight, 1U, -1.0));
  const Fault zeros = fault_with({.start = std::span(values).last(4), .metric = Metric::cosine});
  EXPECT_EQ(std::tuple(zeros.kind, zeros.input, zeros.row), std::tuple(Fault::Kind::zero_row, Input::start, 1U));

  const std::vector<double> clean = values;
  values[3] = HUGE_VAL;
  const Fault batch = fault_of([&] { fit_batch(context(), std::array{view_of(points_of(clean, 2)), view}, {.k = 1}); });
  EXPECT_EQ(batch.problem, 1U);
  EXPECT_TRUE(batch.describe(0).starts_with("problem 1: row 1, column 1 of the points holds inf;"));
}

INSTANTIATE_TEST_SUITE_P(Backends, Applying, testing::Values(Backend::cpu, Backend::cuda),
                         [](const auto& own) { return own.param == Backend::cpu ? "cpu" : "cuda"; });

}  // namespace
}  // namespace kmbench
