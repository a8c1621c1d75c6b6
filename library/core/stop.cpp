#include "library/core/stop.hpp"

#include <ctime>

#include "kmbench/context.hpp"

namespace kmbench {
namespace {

/// Good to a few milliseconds, and several times cheaper to read than steady_clock.
std::chrono::nanoseconds coarse_time() {
  timespec now{};
  static_cast<void>(clock_gettime(CLOCK_MONOTONIC_COARSE, &now));
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

StopCheck*& StopCheck::current() {
  thread_local StopCheck* check = nullptr;
  return check;
}

StopCheck::StopCheck(const std::function<bool()>& should_stop) : should_stop_(should_stop), before_(current()) {
  if (!should_stop || (before_ != nullptr && &before_->should_stop_ == &should_stop)) return;
  owner_ = std::this_thread::get_id();
  due_ = coarse_time() + interval;
  current() = this;
}

StopCheck::~StopCheck() { current() = before_; }

void StopCheck::poll() noexcept {
  if (std::this_thread::get_id() != owner_ || stopped_ || coarse_time() < due_) return;
  try {
    if (should_stop_()) throw Cancelled("the call was cancelled");
    due_ = coarse_time() + interval;
  } catch (...) {
    reason_ = std::current_exception();
    stopped_ = true;
  }
}

void StopCheck::throw_if_stopped() const {
  if (stopped_) std::rethrow_exception(reason_);
}

void check_stop() {
  StopCheck* check = StopCheck::current();
  if (check == nullptr) return;
  check->poll();
  check->throw_if_stopped();
}

}  // namespace kmbench
