#include "bench/support/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>

#include "bench/support/text.hpp"

namespace kmbench::bench {
namespace {

/// A closed standard error is no reason to stop.
void say(const std::string& text) { static_cast<void>(std::fputs(text.c_str(), stderr)); }

Strings& notices_so_far() {
  static Strings notices;
  return notices;
}

}  // namespace

std::span<const std::string> printed_notices() { return notices_so_far(); }

void print_notices(std::span<const std::string> notices) {
  for (const std::string& notice : notices) say("kmbench: " + notices_so_far().emplace_back(printable(notice)) + '\n');
}

std::jthread show_progress(std::string doing) {
  return std::jthread([doing = std::move(doing)](const std::stop_token& stop) {
    const bool terminal = isatty(STDERR_FILENO) != 0;
    const auto start = std::chrono::steady_clock::now();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any alarm;
    constexpr int first = 2;
    int seconds = first;
    for (;; seconds += terminal ? 1 : 10) {
      // Its result is no guide: libstdc++ can report a stop as a time-out.
      alarm.wait_until(lock, stop, start + std::chrono::seconds(seconds), [] { return false; });
      if (stop.stop_requested()) break;
      const std::string line = fmt::format("{}: {} s so far", printable(doing), seconds);
      say(terminal ? "\r\x1b[K" + line : line + '\n');
    }
    if (terminal && seconds > first) say("\r\x1b[K");
  });
}

data::NamedTable read_input(const std::string& file, const data::ReadOptions& options) {
  data::NamedTable table = [&] {
    const std::jthread progress = show_progress("reading " + data::display_name(file));
    return data::read_table(file, options);
  }();
  print_notices(table.notices);
  return table;
}

}  // namespace kmbench::bench
