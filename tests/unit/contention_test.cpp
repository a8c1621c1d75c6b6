#include "bench/run/contention.hpp"

#include <gtest/gtest.h>

namespace kmbench::bench {
namespace {

TEST(Contention, OnlyWaitingBehindOthersCounts) {
  const CoreUse before{.cores = 2, .idle = 10, .running = 5, .waiting = {{1, 3}}};
  const auto share = [&](double idle, double running) {
    const CoreUse after{.cores = 2, .idle = 10 + idle, .running = 5 + running, .waiting = {{1, 3.25}, {2, 0.5}}};
    return Contention(before, after, 1).share_kept_off();
  };
  EXPECT_EQ(share(0, 1), 0.5);
  EXPECT_EQ(share(0, 2), 0);
  EXPECT_EQ(share(0.75, 1), 0.25);
}

}  // namespace
}  // namespace kmbench::bench
