// Race your own C++ or CUDA code in kmbench: derive from KMeans<T> or Nearest<T>, and return serve<Yours>() from main.
//
// This header owns the worker protocol, the timers, the warm-up and the wait for the GPU. It needs only C++17 and
// nlohmann/json, links to nothing of kmbench's, and may be copied anywhere. It waits for the GPU when nvcc compiles it;
// define KMBENCH_WORKER_CUDA to have that from another compiler.
#pragma once

// nvcc 12.0 cannot compile nlohmann/json's support for C++20 ranges.
#if defined(__CUDACC__) && __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0 && !defined(JSON_HAS_RANGES)
#define JSON_HAS_RANGES 0
#endif

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <fstream>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <type_traits>
#include <vector>

#if defined(__CUDACC__) && !defined(KMBENCH_WORKER_CUDA)
#define KMBENCH_WORKER_CUDA
#endif
#ifdef KMBENCH_WORKER_CUDA
#include <cuda_runtime.h>
#endif

namespace kmbench {
// A solver for either of these includes kmbench/half.hpp, which may be copied too.
struct Float16;
struct BFloat16;
}  // namespace kmbench

namespace kmbench::worker {

struct About {
  std::string summary;
  std::string precision = "float32";    ///< or "float16", "float64", "exact"
  std::string promise = "drifted";      ///< or "approximate", "close", "exact"
  bool integer_centroids = false;       ///< whether it can truncate its means
  std::vector<std::string> supports{};  ///< a search may take "k", "queries" and "metric"
};

/// Throw this from `offer`, with the reason.
struct Declined : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What is known of a job before its data exists.
struct Shape {
  std::size_t n = 0;
  std::size_t d = 0;
  std::size_t k = 0;
  int max_iter = 0;
  int threads = 1;
  bool integer_centroids = false;
  // Of a search, for a solver that supports them. k is then the neighbours of each query.
  std::size_t n_queries = 0;  ///< with none, the points are the queries
  bool cosine = false;
};

template <class T>
struct Job : Shape {
  std::vector<T> points;      ///< n rows of d columns
  std::vector<double> start;  ///< k rows of d columns
  std::vector<T> queries{};
};

/// The vectors of an answer come at their full size.
struct Clusters {
  std::vector<double> centres;
  std::vector<std::uint32_t> labels;
  int iterations = 0;  ///< counting a last round that moved no centre
};

/// k of each for each query, nearest first.
struct Neighbours {
  std::vector<std::uint32_t> neighbours;
  std::vector<double> distances;
};

/// One run of one job on points of type T: std::uint8_t, std::uint16_t, float, double, Float16 or BFloat16. Each run
/// gets a new solver. Construction is timed with `load`, and destruction with `fetch`.
template <class T, class A>
class Solver {
 public:
  using Element = T;
  using Answer = A;

  Solver() = default;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  virtual ~Solver() = default;

  /// The bytes of host memory needed beyond the input and the output. Hide it with your own, which may throw Declined.
  static std::size_t offer(const Shape& /*shape*/) { return 0; }

  /// Allocates, and copies the input to the device. Nothing else.
  virtual void load(const Job<T>& /*job*/) {}
  /// All work on the data. Code for the CPU writes its answer here.
  virtual void solve(const Job<T>& job, Answer& answer) = 0;
  /// Copies the answer from the device.
  virtual void fetch(Answer& /*answer*/) {}

  /// Records a number for this run, such as the distances that it computed. Report it in every run.
  void report_counter(const std::string& name, double value) { reported_counters_[name] = value; }
  [[nodiscard]] const std::map<std::string, double>& reported_counters() const { return reported_counters_; }

 private:
  std::map<std::string, double> reported_counters_;
};

template <class T>
using KMeans = Solver<T, Clusters>;
template <class T>
using Nearest = Solver<T, Neighbours>;

#ifdef KMBENCH_WORKER_CUDA
/// Throws on a CUDA error, which fails the row with its message.
inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}
#endif

namespace detail {

using Json = nlohmann::json;
using Clock = std::chrono::steady_clock;

/// The time once the GPU is idle, so that no phase is timed by its launches alone.
inline Clock::time_point now() {
#ifdef KMBENCH_WORKER_CUDA
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
#endif
  return Clock::now();
}

/// Gives memory back and waits until thread pools stop spinning, since another worker is timed next.
inline void rest() {
#ifdef KMBENCH_WORKER_CUDA
  int device = 0;
  cudaMemPool_t pool = nullptr;
  check(cudaGetDevice(&device));
  if (cudaDeviceGetMemPool(&pool, device) == cudaSuccess) check(cudaMemPoolTrimTo(pool, 0));
  static_cast<void>(cudaGetLastError());  // a card need not have pools
#endif
#ifdef __GLIBC__
  static_cast<void>(malloc_trim(0));
#endif
  for (int tries = 0; tries < 100; ++tries) {
    const std::clock_t busy = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    if (std::clock() - busy < CLOCKS_PER_SEC / 1000) break;
  }
}

/// Drives all else out of the caches, by reading memory of its own. With 0 bytes it does nothing.
class Sweep {
 public:
  explicit Sweep(std::size_t bytes = 0) : bytes_(bytes, 1) {}

  /// Every thread reads all of it, since cores need not share even their last cache.
  void host(int threads) const {
    const auto read = [&] {
      [[maybe_unused]] const void* volatile found = std::memchr(bytes_.data(), 0, bytes_.size());
    };
    std::vector<std::thread> readers(bytes_.empty() ? 0 : static_cast<std::size_t>(threads));
    for (std::thread& reader : readers) reader = std::thread(read);
    for (std::thread& reader : readers) reader.join();
  }

  /// Returns whether it did anything.
  [[nodiscard]] bool gpu() const {  // NOLINT(*-to-static): it is not with CUDA
#ifdef KMBENCH_WORKER_CUDA
    if (!bytes_.empty()) {
      void* memory = nullptr;
      check(cudaMalloc(&memory, bytes_.size()));
      const cudaError_t status = cudaMemset(memory, 0, bytes_.size());
      check(cudaFree(memory));
      check(status);
      return true;
    }
#endif
    return false;
  }

 private:
  std::vector<char> bytes_;
};

inline Json describe(const About& about) {
  Json reply{{"summary", about.summary}, {"precision", about.precision}, {"promise", about.promise}};
  reply["timer"] = "kmbench";
#ifdef KMBENCH_WORKER_CUDA
  int device = 0;
  cudaDeviceProp card{};
  if (const cudaError_t status = cudaFree(nullptr); status != cudaSuccess) {
    throw Declined(std::string("it needs an NVIDIA GPU and its driver: ") + cudaGetErrorString(status));
  }
  check(cudaGetDevice(&device));
  check(cudaGetDeviceProperties(&card, device));
  reply["hardware"] = "gpu";
  reply["device"] = std::string(card.name);
#endif
  return reply;
}

template <class T>
std::string type_name() {
  static_assert(std::is_floating_point_v<T> || std::is_unsigned_v<T>, "points are unsigned or floating-point");
  return std::string(std::is_floating_point_v<T> ? "float" : "uint") + std::to_string(8 * sizeof(T));
}
template <>
inline std::string type_name<Float16>() {
  return "float16";
}
template <>
inline std::string type_name<BFloat16>() {
  return "bfloat16";
}

template <class T>
std::string npy_type() {
  const char* real = std::is_same_v<T, BFloat16> ? "V" : "f";
  return std::string(std::is_unsigned_v<T> ? "u" : real) + std::to_string(sizeof(T)) + "', 'fortran_order': False";
}

inline constexpr std::string_view npy_magic{"\x93NUMPY\x01\x00", 8};

/// Reads the plain row-major arrays that kmbench writes, and refuses any other.
template <class T>
std::vector<T> read_npy(const std::string& path, std::size_t count) {
  std::ifstream file(path, std::ios::binary);
  std::string magic(npy_magic.size(), ' ');
  std::uint16_t length = 0;
  file.read(magic.data(), npy_magic.size()).read(reinterpret_cast<char*>(&length), sizeof length);
  std::string header(length, ' ');
  std::vector<T> values(count);
  file.read(header.data(), length)
      .read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(count * sizeof(T)));
  if (!file || magic != npy_magic || header.find(npy_type<T>()) == std::string::npos) {
    throw std::runtime_error(path + " is not a .npy file of " + std::to_string(count) + " " + type_name<T>());
  }
  return values;
}

template <class T>
void write_npy(const std::string& path, const std::vector<T>& values) {
  std::string header = "{'descr': '<" + npy_type<T>() + ", 'shape': (" + std::to_string(values.size()) + ",), }";
  constexpr char length = 118;  // so that the values start at byte 128
  header.resize(length - 1, ' ');
  std::ofstream file(path, std::ios::binary);
  file << npy_magic << length << '\0' << header << '\n';
  file.write(reinterpret_cast<const char*>(values.data()), static_cast<std::streamsize>(values.size() * sizeof(T)));
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

/// Touches every page, and leaves nothing that could pass for the next run's answer.
inline void spoil(const Shape& shape, Clusters& answer) {
  answer.centres.assign(shape.k * shape.d, NAN);
  answer.labels.assign(shape.n, UINT32_MAX);
  answer.iterations = 0;
}

inline void spoil(const Shape& shape, Neighbours& answer) {
  const std::size_t size = (shape.n_queries > 0 ? shape.n_queries : shape.n) * std::max<std::size_t>(shape.k, 1);
  answer.neighbours.assign(size, UINT32_MAX);
  answer.distances.assign(size, NAN);
}

inline void deliver(const Clusters& answer, const Json& files, Json& reply) {
  write_npy(files.at("centres").get<std::string>(), answer.centres);
  write_npy(files.at("labels").get<std::string>(), answer.labels);
  reply["iterations"] = answer.iterations;
}

inline void deliver(const Neighbours& answer, const Json& files, Json& /*reply*/) {
  write_npy(files.at("neighbours").get<std::string>(), answer.neighbours);
  write_npy(files.at("distances").get<std::string>(), answer.distances);
}

template <class S>
void run_once(const Job<typename S::Element>& job, typename S::Answer& answer, const Sweep& sweep, Json& reply) {
  spoil(job, answer);
  sweep.host(job.threads);
  std::map<std::string, double> counters;
  const Clock::time_point began = now();
  Clock::time_point loaded;
  Clock::time_point resumed;
  Clock::time_point solved;
  {
    S made;
    Solver<typename S::Element, typename S::Answer>& solver = made;
    solver.load(job);
    loaded = now();
    // The copy leaves the points in the card's cache.
    resumed = sweep.gpu() ? now() : loaded;
    solver.solve(job, answer);
    solved = std::max(now(), resumed + Clock::duration(1));
    solver.fetch(answer);
    counters = solver.reported_counters();
  }
  const Clock::time_point fetched = std::max(now(), solved);
  using Seconds = std::chrono::duration<double>;
  reply["seconds"]["load"].push_back(Seconds(loaded - began).count());
  reply["seconds"]["solve"].push_back(Seconds(solved - resumed).count());
  reply["seconds"]["fetch"].push_back(Seconds(fetched - solved).count());
  for (const auto& counter : counters) reply["counters"][counter.first].push_back(counter.second);
}

template <class S>
Json run(const Shape& shape, const Json& request) {
  using T = typename S::Element;
  const Json& files = request.at("files");
  Job<T> job{shape, read_npy<T>(files.at("points").get<std::string>(), shape.n * shape.d), {}};
  if (shape.n_queries > 0) job.queries = read_npy<T>(files.at("queries").get<std::string>(), shape.n_queries * shape.d);
  if (files.contains("start")) job.start = read_npy<double>(files.at("start").get<std::string>(), shape.k * shape.d);
  typename S::Answer answer;
  if (request.value("warm_up", false)) {
    Json ignored;
    job.max_iter = std::min(shape.max_iter, 1);
    run_once<S>(job, answer, Sweep(), ignored);
    job.max_iter = shape.max_iter;
  }
  const auto runs = request.value("runs", std::size_t{1});
  const auto shifts = request.value("shifts", std::vector<std::size_t>(runs));
  const Sweep sweep(request.value("cold_bytes", std::size_t{0}));
  Json reply;
  for (std::size_t at = 0; at < runs; ++at) {
    const std::size_t further = (shifts.at(at) + shape.n - (at > 0 ? shifts[at - 1] : 0)) % shape.n;
    std::rotate(job.points.begin(), job.points.begin() + static_cast<std::ptrdiff_t>(further * shape.d),
                job.points.end());
    run_once<S>(job, answer, sweep, reply);
    if (at == request.value("judged", runs - 1)) deliver(answer, files, reply);
  }
  return reply;
}

template <class S>
bool solves(const Json& request) {
  return request.at("problem") == (std::is_same_v<typename S::Answer, Clusters> ? "kmeans" : "nearest");
}

/// kmbench offers a 16-bit floating-point type only to a worker that names it.
template <class S>
void declare_type(const Json& request, Json& supports) {
  using T = typename S::Element;
  if (!std::is_arithmetic_v<T> && solves<S>(request)) supports.push_back(type_name<T>());
}

/// Gives an offer or a run to the first solver of its problem and element type.
template <class S, class... Others>
Json dispatch(const Shape& shape, const Json& request) {
  const auto type = request.at("type").get<std::string>();
  if (solves<S>(request) && type == type_name<typename S::Element>()) {
    if (request.at("op") == "offer") return Json::object({{"host_bytes", S::offer(shape)}});
    Json reply = run<S>(shape, request);
    rest();
    return reply;
  }
  if constexpr (sizeof...(Others) > 0) {
    return dispatch<Others...>(shape, request);
  } else {
    throw Declined("it does not take " + type + " points");
  }
}

template <class... Solvers>
Json reply_to(const Json& request, const About& about) {
  if (!(solves<Solvers>(request) || ...)) throw Declined("it does not solve " + request.value("problem", ""));
  if (request.at("op") == "describe") {
    Json reply = describe(about);
    reply["supports"] = Json::array({"shifts", "cold"});
    if (request.at("problem") == "nearest") {
      for (const std::string& name : about.supports) reply["supports"].push_back(name);
    }
    (declare_type<Solvers>(request, reply["supports"]), ...);
    return reply;
  }
  const auto size = [&](const char* key) { return request.value(key, std::size_t{0}); };
  const Shape shape{size("n"),
                    size("d"),
                    std::max<std::size_t>(size("k"), std::count(about.supports.begin(), about.supports.end(), "k") > 0),
                    request.value("max_iter", 0),
                    request.value("threads", 1),
                    request.value("integer_centroids", false),
                    size("n_queries"),
                    request.value("metric", "") == "cosine"};
  if (shape.integer_centroids && !about.integer_centroids) {
    throw Declined("it cannot truncate its means to whole numbers");
  }
  return dispatch<Solvers...>(shape, request);
}

}  // namespace detail

/// Answers kmbench's requests until standard input ends, and returns the exit status. Name one solver for each element
/// type that you take: other types are declined, since converting them would be work outside the timers.
template <class... Solvers>
int serve(const About& about = {}) {
  using detail::Json;
  // Whatever a solver prints goes to standard error, and cannot be taken for a reply.
  const int replies = dup(STDOUT_FILENO);
  if (replies < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) return 3;
  for (std::string line; std::getline(std::cin, line);) {
    Json reply;
    try {
      reply = detail::reply_to<Solvers...>(Json::parse(line), about);
      reply["status"] = "ok";
    } catch (const Declined& reason) {
      reply = {{"status", "skipped"}, {"reason", reason.what()}};
    } catch (const std::exception& error) {
      reply = {{"status", "failed"}, {"reason", error.what()}};
    }
    if (dprintf(replies, "%s\n", reply.dump(-1, ' ', false, Json::error_handler_t::replace).c_str()) < 0) return 3;
  }
  return 0;
}

}  // namespace kmbench::worker
