// Cancelling a call in the middle of a loop, on every thread that works for it.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <thread>

namespace kmbench {

/// While it lives, `check_stop` on this thread asks `should_stop` now and then. It does nothing if that is empty or is
/// being asked already.
class StopCheck {
 public:
  static constexpr std::chrono::milliseconds interval{50};

  explicit StopCheck(const std::function<bool()>& should_stop);
  StopCheck(const StopCheck&) = delete;
  StopCheck& operator=(const StopCheck&) = delete;
  ~StopCheck();

  /// This thread's, if it has one. A helper takes its caller's for the length of a part.
  static StopCheck*& current();

  /// Asks, if this is the thread that made it and the interval has passed.
  void poll() noexcept;
  /// From the first yes on, throws Cancelled, or what `should_stop` threw.
  void throw_if_stopped() const;

 private:
  const std::function<bool()>& should_stop_;
  StopCheck* before_;
  std::thread::id owner_;
  std::chrono::nanoseconds due_{};
  std::exception_ptr reason_;
  std::atomic<bool> stopped_ = false;
};

/// Throws if the call that this thread works for has been cancelled.
void check_stop();

/// Calls body(first, last) for stretches of about four million values of those rows, and checks before each.
template <class Body>
void for_checked_rows(std::size_t first, std::size_t last, std::size_t d, const Body& body) {
  for (const std::size_t step = (std::size_t{1} << 22) / d + 1; first < last; first += step) {
    check_stop();
    body(first, std::min(first + step, last));
  }
}

}  // namespace kmbench
