#include "library/fastest.hpp"

#include <gtest/gtest.h>

namespace kmbench {
namespace {

engine::Estimate whole_fit(std::size_t n, std::size_t d, std::size_t k, int threads, std::size_t problems = 1) {
  return engine::estimate_of({{n, d, k, Element::float32, false, threads}, 300, 1, true, problems});
}

TEST(Fastest, ACardThatHasStartedPaysSooner) {
  EXPECT_FALSE(whole_fit(150, 4, 3, 2).gpu_pays(true));
  EXPECT_FALSE(whole_fit(100'000, 16, 64, 2).gpu_pays(false));
  EXPECT_TRUE(whole_fit(100'000, 16, 64, 2).gpu_pays(true));
  EXPECT_TRUE(whole_fit(1'000'000, 384, 1024, 64).gpu_pays(false));
}

TEST(Fastest, ABatchCountsEveryProblemAndItsWaits) {
  EXPECT_FALSE(whole_fit(65'536, 8, 256, 16).gpu_pays(false));
  EXPECT_TRUE(whole_fit(65'536, 8, 256, 16, 96).gpu_pays(false));
  EXPECT_FALSE(whole_fit(150, 4, 3, 2, 100'000).gpu_pays(true));
}

}  // namespace
}  // namespace kmbench
