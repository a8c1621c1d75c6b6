// float16 and bfloat16: the types themselves, and the engine on points of them.
#include <cmath>

#include "kmbench/kmbench.hpp"
#include "tests/library/fixture.hpp"

namespace kmbench {
namespace {

/// The value of a pattern of bits, by the definition of the format.
template <class T>
double defined_value(unsigned bits) {
  constexpr bool ieee = std::is_same_v<T, Float16>;
  constexpr int fraction_bits = ieee ? 10 : 7;
  constexpr int bias = ieee ? 15 : 127;
  const int field = static_cast<int>(bits & 0x7fff) >> fraction_bits;
  const double fraction = std::ldexp(bits % (1U << fraction_bits), -fraction_bits);
  double magnitude = field == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, field - bias);
  if (field == 2 * bias + 1) magnitude = fraction == 0 ? HUGE_VAL : NAN;
  return bits >= 0x8000 ? -magnitude : magnitude;
}

template <class T>
class Half : public testing::Test {};
using HalfTypes = testing::Types<Float16, BFloat16>;
TYPED_TEST_SUITE(Half, HalfTypes, );

TYPED_TEST(Half, EveryPatternBecomesItsExactValueAndComesBack) {
  for (unsigned bits = 0; bits <= 0xffff; ++bits) {
    const float value = TypeParam::from_bits(static_cast<std::uint16_t>(bits));
    const double defined = defined_value<TypeParam>(bits);
    if (std::isnan(defined)) {
      ASSERT_TRUE(std::isnan(value) && std::isnan(static_cast<float>(TypeParam(value)))) << bits;
      continue;
    }
    ASSERT_EQ(value, defined) << bits;
    ASSERT_EQ(std::signbit(value), bits >= 0x8000) << bits;
    ASSERT_EQ(TypeParam(value).bits, bits);
  }
}

TYPED_TEST(Half, ADoubleRoundsOnceToNearestWithTiesToEven) {
  const unsigned infinity = std::numeric_limits<TypeParam>::infinity().bits;
  for (unsigned below = 0; below < infinity; ++below) {
    // The greatest value rounds up as if the steps went on.
    const unsigned step_from = std::min(below, infinity - 2);
    const double step = defined_value<TypeParam>(step_from + 1) - defined_value<TypeParam>(step_from);
    const double tie = defined_value<TypeParam>(below) + step / 2;
    ASSERT_EQ(TypeParam(tie).bits, below + below % 2);
    ASSERT_EQ(TypeParam(std::nextafter(tie, 0.0)).bits, below);
    ASSERT_EQ(TypeParam(-std::nextafter(tie, HUGE_VAL)).bits, 0x8000 + below + 1);
  }
  EXPECT_EQ(TypeParam(1e300).bits, infinity);
  EXPECT_EQ(TypeParam(-5e-324).bits, 0x8000);
}

TEST(HalfLimits, AreThoseOfTheFormats) {
  const auto listed = []<class T>(T /*typed*/) {
    using L = std::numeric_limits<T>;
    return std::vector<double>{L::denorm_min(), L::min(),        L::max(),          L::lowest(),
                               L::epsilon(),    L::digits,       L::digits10,       L::max_digits10,
                               L::min_exponent, L::max_exponent, L::min_exponent10, L::max_exponent10};
  };
  EXPECT_EQ(listed(Float16()),
            (std::vector<double>{0x1p-24, 0x1p-14, 65504, -65504, 0x1p-10, 11, 3, 5, -13, 16, -4, 4}));
  EXPECT_EQ(listed(BFloat16()),
            (std::vector<double>{0x1p-133, 0x1p-126, 0x1.fep127, -0x1.fep127, 0x1p-7, 8, 2, 4, -125, 128, -37, 38}));
}

TYPED_TEST(Half, TheVisitorTakesIt) {
  const std::vector values{TypeParam(1.5), TypeParam(-2)};
  const Points points = points_of(values, 1);
  EXPECT_EQ(points.visit([](const auto* x) { return static_cast<float>(x[1]); }), -2);
  EXPECT_EQ(element_named(name_of(points.type)), points.type);
}

TEST(Needs, TheMemoryEstimateCountsTheCopyOfANarrowTableOnly) {
  const auto needs = [](const Shape& shape) { return kmeans_needs(Backend::cpu, shape); };
  Shape shape{.n = 1'000'000, .d = 4, .k = 8, .type = Element::float32};
  const std::size_t from_float32 = needs(shape).host_bytes;
  shape.type = Element::float16;
  EXPECT_EQ(needs(shape).host_bytes, from_float32 + 16 * shape.n);
  shape.d = 384;
  EXPECT_LT(needs(shape).host_bytes, shape.point_bytes() / 2);
}

class HalfEngine : public testing::TestWithParam<std::tuple<Backend, Element>> {
 protected:
  void SetUp() override {
    if (const std::string reason = why_unavailable(backend()); !reason.empty()) GTEST_SKIP() << reason;
  }

  static Backend backend() { return std::get<0>(GetParam()); }
  static Element type() { return std::get<1>(GetParam()); }
  static Context context() { return Context({.backend = backend(), .threads = 2}); }
  static Sample sample(std::size_t n, std::size_t d) {
    return type() == Element::float16 ? sample_of<Float16>(n, d) : sample_of<BFloat16>(n, d);
  }
  static std::uint16_t bits_for(double value) {
    return type() == Element::float16 ? Float16(value).bits : BFloat16(value).bits;
  }
  static std::vector<float> as_floats(const Points& points) {
    return points.visit([&](const auto* x) { return std::vector<float>(x, x + points.n * points.d); });
  }
};
INSTANTIATE_TEST_SUITE_P(On, HalfEngine,
                         testing::Combine(testing::Values(Backend::cpu, Backend::cuda),
                                          testing::Values(Element::float16, Element::bfloat16)),
                         [](const auto& test) {
                           return (std::get<0>(test.param) == Backend::cpu ? "Cpu_" : "Cuda_") +
                                  std::string(name_of(std::get<1>(test.param)));
                         });

TEST_P(HalfEngine, EveryCallGivesWhatTheSameValuesDoInFloat32) {
  const Context shared = context();
  for (const std::size_t d : {1, 3, 4, 5, 32, 131}) {
    SCOPED_TRACE("d = " + std::to_string(d));
    const Sample half = sample(d < 32 ? 3001 : 301, d);
    const std::vector<float> floats = as_floats(half.points);
    const Points same = points_of(floats, d);
    const PreparedData data(shared, view_of(half.points));
    EXPECT_EQ(data.borrows(), backend() == Backend::cpu);
    for (const char* init : {"kmeans++", "median-cut", "random", "first"}) {
      const FitOptions options{.k = 7, .init = init, .restarts = 2, .max_iter = 4};
      const Fit found = fit(data, options);
      EXPECT_TRUE(same_bits(found, expected_fit(same, options))) << init;
      // A narrow table must not fall back on a slower strategy than float32's.
      EXPECT_EQ(found.strategy, fit(PreparedData(shared, view_of(same)), options).strategy);
      const std::span labels(static_cast<const std::uint8_t*>(found.labels.data), found.labels.n);
      EXPECT_TRUE(std::ranges::equal(predict(data, found.centres), labels)) << init;
    }
    const NearestResult neighbours = nearest(data);
    const NearestResult expected = nearest(same, 1, "tuned-cpu");
    EXPECT_TRUE(std::ranges::equal(neighbours.neighbours, expected.neighbours));
    EXPECT_TRUE(std::ranges::equal(neighbours.distances, expected.distances));
  }
}

TEST_P(HalfEngine, RowsMayHaveAStride) {
  const Sample half = sample(1001, 7);
  const std::vector<float> floats = as_floats(half.points);
  const FitOptions options{.k = 5, .max_iter = 6};
  EXPECT_TRUE(same_bits(fit(PreparedData(context(), {half.points.data, type(), 1001, 5, 7}), options),
                        fit(PreparedData(Context(), {floats.data(), Element::float32, 1001, 5, 7}), options)));
}

TEST_P(HalfEngine, BadValuesAreNamed) {
  std::vector<std::uint16_t> bits(6000, bits_for(1));
  const auto fitting = [&] {
    fit(PreparedData(context(), {bits.data(), type(), 1000, 6}), {.k = 2, .integer_centroids = true});
  };
  bits[5001] = bits_for(0.5);
  EXPECT_TRUE(refuses("row 834, column 4 of the points holds 0.5", fitting));
  bits[4000] = bits_for(-HUGE_VAL);
  EXPECT_TRUE(refuses("row 667, column 5 of the points holds -inf", fitting));
  bits[7] = bits_for(NAN);
  EXPECT_TRUE(refuses("row 2, column 2 of the points holds NaN", fitting));
}

}  // namespace
}  // namespace kmbench
