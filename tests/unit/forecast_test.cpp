#include "bench/run/forecast.hpp"

#include <gtest/gtest.h>

namespace kmbench::bench {
namespace {

TEST(Forecast, ScalesOneCaseAndOnlyUpwards) {
  Forecast forecast;
  forecast.add({1}, 0.001);
  EXPECT_EQ(forecast.seconds_for({40}), std::nullopt);
  forecast.add({8}, 1);
  EXPECT_EQ(forecast.seconds_for({40}), 5);
  EXPECT_EQ(forecast.seconds_for({4}), std::nullopt);
}

TEST(Forecast, TellsAFixedCostFromTheRest) {
  Forecast forecast;
  forecast.add({8}, 1.125);
  forecast.add({72}, 2.125);
  EXPECT_EQ(forecast.seconds_for({648}), 11.125);
}

TEST(Forecast, TakesNoSlopeFromCasesOfNearlyEqualWork) {
  Forecast forecast;
  forecast.add({8}, 1);
  forecast.add({16}, 1);
  EXPECT_EQ(forecast.seconds_for({160}), 10);
}

TEST(Forecast, TrustsCasesOfTheSameShapeAndTakesNoSlopeAcrossShapes) {
  Forecast forecast;
  forecast.add({8, 3, 16}, 1);
  forecast.add({64, 128, 1024}, 1);
  EXPECT_EQ(forecast.seconds_for({128, 3, 16}), 16);
  EXPECT_EQ(forecast.seconds_for({128, 16, 64}), 2);
}

}  // namespace
}  // namespace kmbench::bench
