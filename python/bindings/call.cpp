#include "python/bindings/call.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>

#include "library/core/context.hpp"

namespace kmbench::python {

namespace nb = nanobind;

/// A pool that is larger goes back to the card after a call, since the caller's framework cannot see it.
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

/// All that a context is made from.
struct Setting {
  Backend backend = Backend::cpu;
  int gpu = 0;
  int threads = 0;
  bool hears_signals = false;
  bool shows_progress = false;
  pid_t process = getpid();

  bool operator==(const Setting&) const = default;
};

/// A context that can serve one call after another.
struct Session : Immovable {
  Setting setting;
  Watcher* watcher = nullptr;
  Context context;

  explicit Session(const Setting& wanted) : setting(wanted), context(options()) {}

 private:
  ContextOptions options() {
    ContextOptions made{.backend = setting.backend, .gpu = setting.gpu, .threads = setting.threads};
    if (setting.hears_signals) {
      made.should_stop = [this] {
        watcher->run_signal_handlers();
        return false;
      };
    }
    if (setting.shows_progress) {
      made.progress = [this](const FitProgress& progress) {
        watcher->show(progress);
        return true;
      };
    }
    return made;
  }
};

namespace {

/// Swaps a session for the one that is kept between calls, to save a GPU's pinning of memory. The last is never
/// destroyed, since CUDA may be gone at the exit; nor is one from before a fork.
std::unique_ptr<Session> exchange_kept(std::unique_ptr<Session> session) {
  static std::atomic<Session*> kept = nullptr;
  Session* before = kept.exchange(session.release());
  return std::unique_ptr<Session>(before != nullptr && before->setting.process == getpid() ? before : nullptr);
}

/// `faster_card` takes the number of threads.
Setting setting_for(const Request& request, const std::function<std::optional<int>(int)>& faster_card) {
  Setting setting{.threads = engine::threads_for(request.threads),
                  .hears_signals = request.hears_signals,
                  .shows_progress = !request.progress.is_none()};
  if (request.backend == Backend::cpu) return setting;
  std::optional<int> gpu = request.gpu;
  if (!gpu) gpu = request.backend ? engine::usual_card() : faster_card(setting.threads);
  if (!gpu) return setting;
  setting.backend = Backend::cuda;
  setting.gpu = *gpu;
  return setting;
}

}  // namespace

void call_engine(const Request& request, const engine::Workload& workload,
                 const std::function<void(const Context&, int gpu)>& work) {
  const ReleasedGil gil;
  const Setting setting = setting_for(request, [&](int threads) {
    engine::Workload own = workload;
    own.shape.threads = threads;
    return engine::faster_card(own);
  });
  const bool on_gpu = setting.backend == Backend::cuda;
  std::unique_ptr<Session> session = on_gpu ? exchange_kept(nullptr) : nullptr;
  if (session == nullptr || session->setting != setting) session = std::make_unique<Session>(setting);
  Watcher watcher(request, gil);
  session->watcher = &watcher;
  work(session->context, on_gpu ? setting.gpu : -1);
  if (!on_gpu) return;
  if (session->context.pool_bytes() > most_kept_bytes) session->context.trim_pool();
  exchange_kept(std::move(session));
}

struct KeptContext::State {
  Session session;
  std::timed_mutex turn;  ///< a session has one watcher
  std::atomic<std::thread::id> user;

  explicit State(const Setting& setting) : session(setting) {}
};

KeptContext::KeptContext(const Request& request, const Shape& search) {
  const ReleasedGil gil;
  Setting setting = setting_for(request, [&](int threads) {
    Shape own = search;
    own.threads = threads;
    return engine::faster_card_for_search(own);
  });
  setting.hears_signals = true;
  state_ = std::make_unique<State>(setting);
}

KeptContext::~KeptContext() = default;

int KeptContext::gpu() const {
  return state_->session.setting.backend == Backend::cuda ? state_->session.setting.gpu : -1;
}

bool KeptContext::is_inherited() const { return state_->session.setting.process != getpid(); }

void KeptContext::call(const Request& request, const std::function<void(const Context&)>& work) const {
  const ReleasedGil gil;
  Watcher watcher(request, gil);
  if (state_->user == std::this_thread::get_id())
    throw std::runtime_error("a signal's handler cannot use the index that it interrupted");
  std::unique_lock turn(state_->turn, std::defer_lock);
  while (!turn.try_lock_for(StopCheck::interval)) watcher.run_signal_handlers();
  Session& session = state_->session;
  session.watcher = &watcher;
  state_->user = std::this_thread::get_id();
  const auto end = [&] {
    state_->user = std::thread::id();
    if (session.context.pool_bytes() > most_kept_bytes) session.context.trim_pool();
  };
  try {
    work(session.context);
  } catch (...) {
    end();
    throw;
  }
  end();
}

}  // namespace kmbench::python
