// The engine, for callers who keep a context, reuse their data, or have it on the GPU.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kmbench/context.hpp"
#include "kmbench/fit.hpp"
#include "kmbench/matrix.hpp"
#include "kmbench/shape.hpp"

namespace kmbench {

namespace engine {
class Centres;
class Neighbours;
class Prepared;
}  // namespace engine

/// Points that are checked, uploaded and scanned once, for any number of calls. Copies share them.
///
/// Contiguous rows in the backend's own memory are borrowed, on a GPU if they are also aligned to 16 bytes. They must
/// then stay unchanged for as long as this lives. So must contiguous rows in host memory that are too large for the
/// GPU, which are streamed through it. Any others are copied, as sparse rows always are.
///
/// Float16 and BFloat16 points give the bits that the same values give in float32. In up to four columns the engine
/// makes a float32 copy of them, which takes 4 bytes a value for as long as this lives. Memory estimates include it.
class KMBENCH_API PreparedData {
 public:
  /// Throws DataError on a value that is not finite.
  PreparedData(const Context& context, const MatrixView& view);
  PreparedData(const PreparedData&) = default;
  PreparedData& operator=(const PreparedData&) = default;
  ~PreparedData() = default;

  [[nodiscard]] const Context& context() const { return context_; }
  /// Whether it reads the view's own memory.
  [[nodiscard]] bool borrows() const { return borrows_; }

  [[nodiscard]] engine::Prepared& state() const { return *state_; }

 private:
  Context context_;
  std::shared_ptr<engine::Prepared> state_;
  bool borrows_ = false;
};

// Every call below returns when the context's stream is idle, and may throw InputError or Cancelled. Its answer is in
// host memory unless you name another.

/// The answer depends on the points and the options, and not on the context.
KMBENCH_API Fit fit(const PreparedData& data, const FitOptions& options);

/// The same, into the caller's arrays. A call that throws may have written to them.
KMBENCH_API FitSummary fit(const PreparedData& data, const FitOptions& options, const FitOutput& output);

/// What `partial_fit` keeps from one batch to the next, besides the centres.
struct MiniBatchHistory {
  static constexpr std::size_t extra_columns = 8;

  /// The caller's own array of k rows of d + `extra_columns`, with zeros at first.
  std::span<double> values{};
  Memory memory = Memory::host;
  std::uint64_t rows_seen = 0;
  double greatest_weight = 0;
  bool moves = true;  ///< whether a centre that is worth little may move to split another's cluster
};

/// Takes one batch of a stream into running means. The options' `start` is the centres so far; with none, `init`
/// chooses them from this batch. It also reads `weights`, `metric` and `seed`, and makes no rounds. The centres and the
/// history are all of the stream's state, and may be on the GPU.
///
/// If the output's labels are null, it writes the centres alone. Otherwise the labels, the counts and the inertia are
/// those of this batch. A call that throws may have written to the output and the history, unless it is for bad input.
KMBENCH_API FitSummary partial_fit(const PreparedData& batch, const FitOptions& options, MiniBatchHistory& history,
                                   const FitOutput& output);

/// Each point's nearest centre, of k rows of d columns.
KMBENCH_API std::vector<std::uint32_t> predict(const PreparedData& data, std::span<const double> centres,
                                               Metric metric = Metric::euclidean);

/// Centres that are checked, copied and packed once, for any number of calls on new points. Copies share them.
/// The points of a call may be in either memory, and its answer goes to the memory that it names.
class KMBENCH_API PreparedCentres {
 public:
  /// `centres` are rows of d columns.
  PreparedCentres(const Context& context, std::span<const double> centres, std::size_t d,
                  Metric metric = Metric::euclidean, Memory memory = Memory::host);

  /// Writes each point's nearest centre, which is exact.
  void predict(const MatrixView& points, std::uint32_t* labels, Memory memory = Memory::host) const;

  /// Writes each point's distance from each centre, as n rows of k. Float64 points need doubles.
  ///
  /// It computes in the type that it writes, so its bits may differ between devices. A distance's relative error is at
  /// most (d + 5) 2^-18 in float32 and (d + 5) 2^-37 in float64, and is usually far smaller.
  void transform(const MatrixView& points, float* distances, Memory memory = Memory::host) const;
  void transform(const MatrixView& points, double* distances, Memory memory = Memory::host) const;

  /// The sum of the points' squared distances from their nearest centres, times any weights, which are in `memory`.
  /// Unlike `transform`, it gives the same bits on every device.
  [[nodiscard]] double inertia(const MatrixView& points, std::span<const double> weights = {},
                               Memory memory = Memory::host) const;

  [[nodiscard]] engine::Centres& state() const { return *state_; }

 private:
  std::shared_ptr<engine::Centres> state_;
};

/// Solves problems that have one number of columns side by side, and returns what `fit` would for each. The options'
/// `start` and `weights` serve every problem, or hold each one's in turn; for such a start, give `k` too.
KMBENCH_API std::vector<Fit> fit_batch(const Context& context, std::span<const MatrixView> problems,
                                       const FitOptions& options);

/// The same, into arrays that hold each problem's answer in turn.
KMBENCH_API std::vector<FitSummary> fit_batch(const Context& context, std::span<const MatrixView> problems,
                                              const FitOptions& options, const FitOutput& output);

KMBENCH_API NearestResult nearest(const PreparedData& data);

struct IndexOptions {
  Metric metric = Metric::euclidean;
  std::string strategy{};  ///< forces one of `nearest_strategies`; empty lets the engine choose
  /// In host memory, with an entry for each point. Those that are 0 leave their points out of the index.
  std::span<const std::uint8_t> mask{};
  /// How many queries it will get in all, if that is known. For a few, the CPU builds nothing and scans the points.
  std::size_t queries = 0;
};

/// Finds exact nearest neighbours, by the contract of kmbench/nearest.hpp. It is built once for any number of searches,
/// and keeps the data and its context alive. Copies share it. Several threads may search it, and they take turns. It
/// does not take sparse rows.
class KMBENCH_API NearestIndex {
 public:
  explicit NearestIndex(const PreparedData& data, const IndexOptions& options = {});

  /// For each point, k others.
  [[nodiscard]] NearestResult search(std::size_t k) const;
  /// For each query, k points. The queries may have any element type. On a GPU they may be in either memory.
  [[nodiscard]] NearestResult search(const MatrixView& queries, std::size_t k) const;

  /// The same, into the caller's arrays of k for each query. With null, the points are the queries.
  void search(const MatrixView* queries, std::size_t k, const NearestAnswer& answer, Memory memory) const;

  /// For each point or query, all whose reported distance is at most the radius. It takes any metric but the inner
  /// product, and throws InputError once it has found over `most_radius_neighbours`.
  [[nodiscard]] RadiusResult search_within(double radius) const;
  [[nodiscard]] RadiusResult search_within(const MatrixView& queries, double radius) const;

  [[nodiscard]] std::string strategy() const;

 private:
  PreparedData data_;
  std::shared_ptr<engine::Neighbours> state_;
};

/// Throws InputError unless the options suit points of this size, of which it reads none. Returns the job's shape.
KMBENCH_API Shape check_fit(const Points& points, const FitOptions& options);

/// What a fit of that shape takes on a backend if it does not go in chunks, or why it cannot be made there.
KMBENCH_API Needs kmeans_needs(Backend backend, const Shape& shape);

/// The strategies that can be forced, in the order in which they are tried: of k-means, and of an index.
KMBENCH_API std::vector<std::string> strategies(Backend backend, int gpu = 0);
KMBENCH_API std::vector<std::string> nearest_strategies(Backend backend);

/// The backend that is expected to finish a job in host memory first, counting the time to start CUDA unless this
/// process has. It starts the GPU only if that could pay.
KMBENCH_API Backend fastest_kmeans_backend(const Shape& shape, int max_iter, int restarts = 1);
KMBENCH_API Backend fastest_nearest_backend(const Shape& shape);

}  // namespace kmbench
