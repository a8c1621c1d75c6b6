#include "python/bindings/call.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "library/core/context.hpp"

namespace kmbench::python {

namespace {

namespace nb = nanobind;

/// A pool with more than this to spare goes back to the card after a call, since the caller's framework cannot see it.
constexpr std::size_t most_kept_bytes = std::size_t{256} << 20;

/// Python ends a daemon thread that asks for the GIL once it is exiting, by unwinding it. That would abort the process
/// here, so the thread waits for the exit.
template <class Take>
void take_gil(const Take& take) try {
  take();
} catch (const abi::__forced_unwind&) {
  for (;;) pause();
}

/// Releases the GIL while it lives.
class ReleasedGil : Immovable {
 public:
  ReleasedGil() : thread_(PyEval_SaveThread()) {}
  ~ReleasedGil() {
    take_gil([&] { PyEval_RestoreThread(thread_); });
  }

  /// On the thread that released it.
  template <class Body>
  void holding(const Body& body) const {
    take_gil([&] { PyEval_RestoreThread(thread_); });
    const auto release = [](const ReleasedGil* /*self*/) { PyEval_SaveThread(); };
    const std::unique_ptr<const ReleasedGil, decltype(release)> held(this, release);
    body();
  }

 private:
  PyThreadState* thread_;
};

/// Holds the GIL while it lives, on any thread.
class HeldGil : Immovable {
 public:
  HeldGil() {
    take_gil([&] { state_ = PyGILState_Ensure(); });
  }
  ~HeldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

/// What a context's callbacks do during one call. They cancel it by throwing Python's error.
class Watcher {
 public:
  Watcher(const Request& request, const ReleasedGil& gil) : request_(request), gil_(gil) {}

  void run_signal_handlers() const {
    if (!request_.hears_signals) return;
    gil_.holding([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
  }

  void show(const FitProgress& progress) {
    const std::tuple now(progress.restart, progress.iterations, progress.problems);
    if (std::exchange(shown_, now) == now) return;
    gil_.holding([&] { request_.progress(progress.restart, progress.iterations, progress.problems); });
  }

 private:
  const Request& request_;
  const ReleasedGil& gil_;
  std::tuple<int, int, std::size_t> shown_{-1, 0, 0};
};

/// What Python raised in the caller's allocator, other than for want of memory. The engine lets a Cancelled pass.
struct Interrupted : Cancelled {
  std::exception_ptr cause = std::current_exception();
  using Cancelled::Cancelled;
};

/// Scratch memory from the caller's array library. Asking takes the GIL and some microseconds, so small requests stay
/// in the engine's pool. So do those of a batch's other streams, for which the library would keep blocks apart.
class LibraryAllocator final : public Allocator {
 public:
  /// Only `release` may be called once the request's call has ended.
  LibraryAllocator(const Request& request, CudaStream stream) : memory_(request.memory), stream_(stream) {}

  [[nodiscard]] bool serves(std::size_t bytes, CudaStream stream) const override {
    return bytes >= least_bytes && stream == stream_;
  }

  void* allocate(std::size_t bytes, CudaStream /*stream*/) override {
    return asking([&] {
      const nb::tuple made = nb::borrow<nb::tuple>(memory_.attr("allocate")(bytes));
      auto* address = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(made[1]));  // NOLINT(*-int-to-ptr)
      owners_.emplace(address, nb::object(made[0]).release());
      return address;
    });
  }

  void release(void* memory, std::size_t /*bytes*/, CudaStream /*stream*/) noexcept override {
    const HeldGil gil;
    owners_.extract(memory).mapped().dec_ref();
  }

  [[nodiscard]] std::optional<std::size_t> spare_bytes() const override {
    return asking([&] { return nb::cast<std::size_t>(memory_.attr("spare_bytes")()); });
  }

 private:
  static constexpr std::size_t least_bytes = std::size_t{4} << 20;

  template <class Ask>
  std::invoke_result_t<Ask> asking(const Ask& ask) const {
    const HeldGil gil;
    try {
      return ask();
    } catch (const nb::python_error& error) {
      if (error.matches(PyExc_MemoryError) || error.matches(PyExc_RuntimeError)) throw;
      throw Interrupted("the call was interrupted");
    }
  }

  nb::handle memory_;
  CudaStream stream_;
  std::unordered_map<void*, nb::handle> owners_;
};

ContextOptions options_of(const Request& request, Watcher& watcher) {
  ContextOptions made{.stream = reinterpret_cast<CudaStream>(request.stream),  // NOLINT(*-int-to-ptr)
                      .threads = engine::threads_for(request.threads)};
  if (!request.memory.is_none()) made.allocator = std::make_shared<LibraryAllocator>(request, made.stream);
  if (request.hears_signals) {
    made.should_stop = [&watcher] {
      watcher.run_signal_handlers();
      return false;
    };
  }
  if (!request.progress.is_none()) {
    made.progress = [&watcher](const FitProgress& progress) {
      watcher.show(progress);
      return true;
    };
  }
  return made;
}

template <class Faster>
int place_by(const Request& request, const Faster& faster_card) {
  if (request.backend == Backend::cpu) return -1;
  if (request.gpu) return *request.gpu;
  const ReleasedGil gil;
  return request.backend ? engine::usual_card() : faster_card(engine::threads_for(request.threads)).value_or(-1);
}

}  // namespace

int place_of(const Request& request, engine::Workload workload) {
  return place_by(request, [&](int threads) {
    workload.shape.threads = threads;
    return engine::faster_card(workload);
  });
}

int place_of_search(const Request& request, Shape search) {
  return place_by(request, [&](int threads) {
    search.threads = threads;
    return engine::faster_card_for_search(search);
  });
}

Session::Session(int place)
    : place_(place), context_({.backend = place < 0 ? Backend::cpu : Backend::cuda, .gpu = std::max(place, 0)}) {}

std::shared_ptr<Session> Session::at(int place) {
  if (place < 0) return std::make_shared<Session>(place);
  // The GIL guards it. It is never destroyed, since CUDA may be gone at the exit; nor is one from before a fork.
  static auto* kept = new std::shared_ptr<Session>();
  if (*kept && (*kept)->is_inherited()) kept = new std::shared_ptr<Session>();
  if (*kept && (*kept)->place_ == place && (*kept)->user_ == std::thread::id()) return *kept;
  std::shared_ptr<Session> made;
  {
    const ReleasedGil gil;
    made = std::make_shared<Session>(place);
  }
  return *kept = made;
}

void Session::call(const Request& request, const std::function<void(const Context&)>& work) {
  if (user_ == std::this_thread::get_id())
    throw std::runtime_error("a signal's handler cannot use the estimator that it interrupted");
  const ReleasedGil gil;
  Watcher watcher(request, gil);
  std::unique_lock turn(turn_, std::try_to_lock);
  while (!turn && !turn.try_lock_for(StopCheck::interval)) watcher.run_signal_handlers();
  engine::ContextState& state = context_.state();
  // Trimming also waits for what a call that failed has left on the caller's stream.
  const auto end = [&](std::size_t kept_bytes) {
    user_ = std::thread::id();
    const engine::ContextState::Lock lock(state);
    state.trim_pool(kept_bytes);
    state.adopt({});
  };
  user_ = std::this_thread::get_id();
  try {
    {
      const engine::ContextState::Lock lock(state);
      state.adopt(options_of(request, watcher));
    }
    work(context_);
  } catch (const Interrupted& interrupted) {
    end(0);
    std::rethrow_exception(interrupted.cause);
  } catch (...) {
    end(0);
    throw;
  }
  end(most_kept_bytes);
}

void Session::discard(std::shared_ptr<void> kept) const {
  if (is_inherited()) {
    [[maybe_unused]] const auto* left_to_the_parent = new std::shared_ptr<void>(std::move(kept));
    return;
  }
  // Another thread may hold the context's lock, and be waiting for the GIL.
  const ReleasedGil gil;
  const engine::ContextState::Lock lock(context_.state());
  kept.reset();
  context_.state().trim_pool(most_kept_bytes);
}

}  // namespace kmbench::python
