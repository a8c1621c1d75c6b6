#include "cli/thread_limit.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <system_error>
#include <thread>
#include <vector>

#include "bench/machine/host.hpp"
#include "cli/commands.hpp"

namespace kmbench::bench {
namespace {

std::atomic<bool> exit_is_guarded;

extern "C" void on_unplanned_exit() {
  if (!exit_is_guarded) return;
  static_cast<void>(std::fputs("kmbench: a library gave up; if it could not start threads, lower --threads\n", stderr));
  _exit(exit_status::bad_input);
}

}  // namespace

std::string why_too_many_threads(int threads) {
  if (threads <= usable_threads()) return {};
  std::latch all_tried(1);
  std::vector<std::jthread> trial;
  trial.reserve(threads);
  std::string why;
  try {
    while (std::ssize(trial) + 1 < threads) trial.emplace_back([&] { all_tried.wait(); });
  } catch (const std::system_error& error) {
    why = fmt::format("only {} of {} threads could be started ({}); ask for {} or fewer, or raise ulimit -u or -v",
                      trial.size() + 1, threads, error.what(), usable_threads());
  }
  all_tried.count_down();
  return why;
}

ExitGuard::ExitGuard() { exit_is_guarded = std::atexit(on_unplanned_exit) == 0; }
ExitGuard::~ExitGuard() { exit_is_guarded = false; }

}  // namespace kmbench::bench
