#include "bench/run/forecast.hpp"

#include <gtest/gtest.h>

namespace kmbench::bench {
namespace {

TEST(Forecast, ScalesOneCaseAndOnlyUpwards) {
  Forecast forecast;
  forecast.add(1, 0.001);
  EXPECT_EQ(forecast.seconds_for(50), std::nullopt);
  forecast.add(10, 1);
  EXPECT_EQ(forecast.seconds_for(50), 5);
  EXPECT_EQ(forecast.seconds_for(5), std::nullopt);
}

TEST(Forecast, TellsAFixedCostFromTheRest) {
  Forecast forecast;
  forecast.add(10, 1.125);
  forecast.add(90, 2.125);
  EXPECT_EQ(forecast.seconds_for(810), 11.125);
}

TEST(Forecast, TakesNoSlopeFromCasesOfNearlyEqualWork) {
  Forecast forecast;
  forecast.add(10, 1);
  forecast.add(20, 1);
  EXPECT_EQ(forecast.seconds_for(200), 10);
}

}  // namespace
}  // namespace kmbench::bench
