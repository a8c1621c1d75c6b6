#include "library/core/threads.hpp"

#include <linux/futex.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "library/core/stop.hpp"

namespace kmbench {
namespace {

using namespace std::chrono_literals;

/// How long a helper looks for its next part before it sleeps. Waking it takes some 50 µs.
constexpr auto helper_patience = 2ms;
/// How long the caller watches a helper at work before it sleeps.
constexpr auto caller_patience = 1ms;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Calls `pause` until `ready`, and returns false if that takes longer than `patience`.
template <class Ready, class Pause>
bool watch(const Ready& ready, std::chrono::nanoseconds patience, const Pause& pause) {
  for (const auto start = std::chrono::steady_clock::now(); std::chrono::steady_clock::now() - start < patience;) {
    for (int look = 0; look < 64; ++look) {
      if (ready()) return true;
      relax();
    }
    pause();
  }
  return false;
}

/// With OMP_PROC_BIND, OpenMP pins the first thread to one core, and new threads would inherit that.
void leave_pinned_core() {
  if (omp_get_proc_bind() == omp_proc_bind_false) return;
  cpu_set_t cores{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(static_cast<std::size_t>(omp_get_place_num_procs(place)));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(id, &cores);
  }
  sched_setaffinity(0, sizeof cores, &cores);
}

/// True inside `run_parts`, on a helper, and in the exit handlers that run after a thread's helpers have ended.
thread_local bool works_alone = false;

struct Part {
  PartFunction function = nullptr;
  const void* context = nullptr;
  std::size_t index = 0;
  StopCheck* stop = StopCheck::current();
  std::exception_ptr error;

  void run() noexcept try { function(context, index); } catch (...) {
    error = std::current_exception();
  }
};

/// A thread, and the one part that it may be offered. The caller owns the part unless it is offered or running.
class alignas(128) Helper {
 public:
  Helper() : thread_([this] { serve(); }) {}
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() {
    set(State::ending);
    thread_.join();
  }

  void offer(Part part) {
    part_ = std::move(part);
    set(State::offered);
  }

  /// Does the part on the calling thread, unless the helper has begun it.
  void take_back() {
    if (state_ == State::offered && change(State::offered, State::idle)) part_.run();
  }

  /// Returns what the part threw, if anything.
  std::exception_ptr finish() {
    const auto done = [&] { return state_ != State::running; };
    if (!done() && !watch(done, caller_patience, [] {})) sleep_from(State::running, State::awaited);
    return std::exchange(part_.error, nullptr);
  }

 private:
  enum class State : std::uint32_t { idle, asleep, offered, running, awaited, ending };  // NOLINT(*-enum-size): a futex

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  void set(State state) {
    if (const State before = state_.exchange(state); before == State::asleep || before == State::awaited)
      syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 2, nullptr, nullptr, 0);
  }

  /// Until the other side calls `set`. A caller wakes meanwhile to ask whether its helpers should stop.
  void sleep_from(State from, State sleeping) {
    if (!change(from, sleeping)) return;
    StopCheck* stop = StopCheck::current();
    const timespec interval{0, std::chrono::nanoseconds(StopCheck::interval).count()};
    while (state_ == sleeping) {
      syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, sleeping, stop != nullptr ? &interval : nullptr, nullptr, 0);
      if (stop != nullptr) stop->poll();
    }
  }

  void serve() {
    works_alone = true;
    leave_pinned_core();
    while (state_ != State::ending) {
      // Yielding hands a contested core over between parts, when nobody waits for this thread.
      if (!watch([&] { return state_ != State::idle; }, helper_patience, sched_yield))
        sleep_from(State::idle, State::asleep);
      if (!change(State::offered, State::running)) continue;
      StopCheck::current() = part_.stop;
      part_.run();
      StopCheck::current() = nullptr;
      set(State::idle);
    }
  }

  std::atomic<State> state_ = State::idle;
  Part part_;
  std::thread thread_;
};

struct Helpers : std::vector<std::unique_ptr<Helper>> {
  ~Helpers() { works_alone = true; }
};
thread_local Helpers helpers;

/// A forked child has none of the threads, so it must not wait for their end.
void forget_helpers() {
  if (works_alone) return;
  for (std::unique_ptr<Helper>& helper : helpers) [[maybe_unused]]
    const Helper* lost = helper.release();
  helpers.clear();
}

/// Returns how many there are, up to `wanted`.
std::size_t start_helpers(std::size_t wanted) try {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, forget_helpers);
  while (helpers.size() < wanted) helpers.push_back(std::make_unique<Helper>());
  return wanted;
} catch (const std::system_error&) {
  return helpers.size();
}

}  // namespace

void run_parts(std::size_t parts, PartFunction function, const void* context) {
  const bool alone = works_alone;
  const std::size_t offered = alone || parts == 0 ? 0 : start_helpers(parts - 1);
  works_alone = true;
  const std::size_t own = parts - offered;
  for (std::size_t at = 0; at < offered; ++at) helpers[at]->offer({function, context, own + at});
  Part part{function, context};
  for (; part.index < own; ++part.index) part.run();
  // The last to be offered a part is the likeliest not to have begun it.
  for (std::size_t at = offered; at-- > 0;) helpers[at]->take_back();
  for (std::size_t at = 0; at < offered; ++at) {
    if (std::exception_ptr error = helpers[at]->finish()) part.error = std::move(error);
  }
  works_alone = alone;
  if (part.error) std::rethrow_exception(part.error);
  check_stop();
}

}  // namespace kmbench
