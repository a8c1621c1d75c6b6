#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <stdexcept>
#include <thread>
#include <vector>

#include "library/core/slices.hpp"

namespace kmbench {
namespace {

bool visits_each_once(int threads, std::size_t n) {
  std::vector<int> visits(n);
  for_slices(Team(threads), n, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) ++visits[i];
  });
  for_pieces(Team(threads), n, [&](std::size_t /*part*/, std::size_t piece) { ++visits[piece]; });
  return std::ranges::all_of(visits, [](int count) { return count == 2; });
}

/// Runs `body` as the second of two parts, and holds the caller in the first until a helper has begun it.
template <class Body>
void on_a_helper(const Body& body) {
  std::atomic<bool> begun = false;
  for_slices(Team(2), 2, [&](std::size_t part, std::size_t /*first*/, std::size_t /*last*/) {
    if (part == 1) {
      begun = true;
      body();
    }
    while (!begun) std::this_thread::yield();
  });
}

TEST(Threads, EveryPartRunsOnceForSeveralCallersAtOnce) {
  std::atomic<int> faults = 0;
  const auto call = [&] {
    for (int round = 0; round < 500; ++round) faults += visits_each_once(1 + round % 7, 50) ? 0 : 1;
  };
  {
    const std::jthread other(call);
    call();
  }
  EXPECT_EQ(faults, 0);
}

TEST(Threads, SleepersOnBothSidesAreWoken) {
  for (int round = 0; round < 3; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    bool done = false;
    on_a_helper([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      done = visits_each_once(3, 10);
    });
    EXPECT_TRUE(done);
  }
}

TEST(Threads, AHelpersExceptionReachesTheCaller) {
  EXPECT_THROW(on_a_helper([] { throw std::range_error("part"); }), std::range_error);
  EXPECT_TRUE(visits_each_once(2, 10));
}

std::atomic<bool> helper_held = false;

TEST(Threads, TheCallerDoesWithoutAHelperThatCannotRun) {
  pthread_t helper{};
  on_a_helper([&] { helper = pthread_self(); });
  const auto before = std::signal(SIGUSR1, [](int /*signal*/) {
    for (helper_held = true; helper_held;) usleep(100);
  });
  pthread_kill(helper, SIGUSR1);
  while (!helper_held) std::this_thread::yield();
  EXPECT_TRUE(visits_each_once(2, 10));
  helper_held = false;
  static_cast<void>(std::signal(SIGUSR1, before));
}

TEST(Threads, AForkedChildStartsHelpersOfItsOwn) {
  ASSERT_TRUE(visits_each_once(3, 10));
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    on_a_helper([] {});
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Threads, AnExitHandlerCanStillShareWork) {
  const auto leave = [] {
    visits_each_once(3, 10);
    static_cast<void>(std::atexit([] { _exit(visits_each_once(3, 10) ? 7 : 1); }));
    std::exit(1);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(leave(), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace kmbench
