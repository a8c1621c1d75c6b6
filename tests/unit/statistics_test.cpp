#include "bench/record/statistics.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "bench/run/sampler.hpp"

namespace kmbench::bench {
namespace {

Estimate of_one_to(std::size_t n) {
  std::vector<double> samples(n);
  std::iota(samples.rbegin(), samples.rend(), 1);
  return estimate(samples);
}

TEST(Statistics, TheMediansIntervalTakesTheBinomialRanks) {
  EXPECT_EQ(of_one_to(5).value, 3);
  EXPECT_FALSE(of_one_to(5).low);
  for (const auto& [n, low] : {std::pair{6U, 1U}, {9, 2}, {12, 3}, {20, 6}, {100, 40}, {2000, 956}}) {
    EXPECT_EQ(of_one_to(n).value, (n + 1) / 2.0);
    EXPECT_EQ(of_one_to(n).low, low);
    EXPECT_EQ(of_one_to(n).high, n + 1 - low);
  }
}

TEST(Statistics, ARatioSpansBothIntervals) {
  const Estimate speedup = ratio({10, 8, 12}, {2, 1, 4});
  EXPECT_EQ(speedup.value, 5);
  EXPECT_EQ(speedup.low, 2);
  EXPECT_EQ(speedup.high, 12);
  EXPECT_FALSE(ratio({10}, {2, 1, 4}).low);
}

struct Sampled {
  std::size_t samples;
  std::size_t runs_per_sample;
  std::size_t visits;
};

Sampled sample(const Allowance& allowance, double run_seconds, double overhead = 0.001) {
  Sampler sampler(allowance);
  std::size_t visits = 0;
  for (; sampler.next_runs() > 0; ++visits) {
    const std::vector<double> runs(sampler.next_runs(), run_seconds);
    sampler.add({.seconds = {{"total", runs}}}, overhead + run_seconds * static_cast<double>(runs.size()));
  }
  return {sampler.samples().at("total").size(), sampler.runs_per_sample(), visits};
}

TEST(Sampler, ShortRunsAreBatchedAndLongOnesStopAtTheBudget) {
  const Allowance allowance{3, 12, 100};
  EXPECT_EQ(sample(allowance, 0x1p-10).samples, 12);
  EXPECT_EQ(sample(allowance, 0x1p-10).runs_per_sample, 10);
  EXPECT_EQ(sample(allowance, 0.5).samples, 6);
  EXPECT_EQ(sample(allowance, 0.6).samples, 1);
  EXPECT_EQ(sample(allowance, 50).samples, 1);
  EXPECT_EQ(sample({3, 7, 100, true}, 50).samples, 7);
}

TEST(Sampler, CostlyVisitsTakeSeveralSamples) {
  EXPECT_EQ(sample({30, 12, 100}, 0.02).visits, 13);
  EXPECT_EQ(sample({3, 12, 100}, 0.02, 2).visits, 4);
  EXPECT_EQ(sample({3, 12, 100}, 0.02, 2).samples, 12);
}

TEST(Sampler, StartsAfreshIfAStallSizedTheBatch) {
  Sampler sampler({3, 12, 100});
  for (int visit = 0; sampler.next_runs() > 0; ++visit) {
    const double seconds = visit < 2 ? 0.008 : 0x1p-11;
    sampler.add({.seconds = {{"total", std::vector(sampler.next_runs(), seconds)}}}, 0.01);
  }
  EXPECT_EQ(sampler.runs_per_sample(), 20);
  EXPECT_EQ(sampler.samples().at("total"), std::vector(12, 0x1p-11));
}

}  // namespace
}  // namespace kmbench::bench
