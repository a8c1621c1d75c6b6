// The problems' rows go into one table, and their centres into another, in which the labels are numbered. So the
// checks, the scaling, the counts and the distances are those of a single fit. Exact sums do not depend on how they are
// cut into limbs, so one layout serves all the problems.
#include "library/kmeans/stack/stack.hpp"

#include <climits>
#include <map>
#include <numeric>

#include "library/core/cuda/device_points.hpp"
#include "library/core/trace.hpp"
#include "library/kmeans/cuda/passes.hpp"
#include "library/kmeans/fit.hpp"
#include "library/kmeans/one_column.hpp"
#include "library/kmeans/passes.hpp"
#include "library/kmeans/stack/kernels.hpp"

namespace kmbench::engine::gpu {
namespace stack {
namespace {

/// The host waits after so many steps, to see whether any problem goes on.
constexpr int steps_at_once = 32;
/// A problem of more rows times centres times columns fills the card alone, and has quicker strategies there.
constexpr std::size_t most_work = std::size_t{1} << 34;

/// Whether the kernels here can choose a problem's start, and it is small enough to gain by them.
bool can_take(const MatrixView& view, const FitOptions& options, std::size_t k) {
  if (view.n * view.d > most_work / k) return false;
  if (!options.start.empty()) return true;
  const StartRequest request = StartRequest::of(options);
  if (request.method == StartMethod::first) return true;
  if (request.method == StartMethod::random) return options.weights.empty();
  if (!seeks_optimum(request, view.d)) return is_greedy(request, view.n, view.d);
  return request.passes == 0 && view.type != Element::float64 && options.metric == Metric::euclidean &&
         !options.integer_centroids && k <= 256 && view.n <= most_optimal_values && view.n * k <= most_optimum_cells;
}

std::size_t bytes_needed(const Points& all, std::size_t problems, std::size_t k, std::size_t limbs, bool weighted) {
  const std::size_t packed = 32 * half::steps_for(all.d) + 8;
  return all.n * (packed + (weighted ? 56 : 48)) +
         problems * (k + half::chunk) * (packed + 8 * (limbs + 3) * (all.d + 1)) +
         (all.d == 1 ? most_optimum_bytes : 0);
}

/// All the rows in one view: where they lie if they are evenly spaced, and otherwise in `copy`.
MatrixView stacked(Gpu& gpu, std::span<const MatrixView> problems, std::size_t n, int threads,
                   cuda::Array<std::byte>& copy) {
  MatrixView all = problems.front();
  all.n = n;
  const auto is_apart = [](const MatrixView& one, const MatrixView& next) {
    return next.memory != one.memory || next.stride_bytes() != one.stride_bytes() ||
           next.data != static_cast<const std::byte*>(one.data) + one.n * one.stride_bytes();
  };
  if (std::ranges::adjacent_find(problems, is_apart) == problems.end()) return all;
  copy = cuda::Array<std::byte>(gpu, n * all.row_bytes());
  std::byte* to = copy.get();
  for (const MatrixView& view : problems) {
    gpu.require_place(view.data, view.memory, "the points");
    if (view.memory == Memory::device) {
      copy_rows(gpu, view, nullptr, view.n, to);
    } else {
      gpu.upload({{to, HostPoints(view, threads).points().data, view.n * view.row_bytes()}}, threads);
    }
    to += view.n * view.row_bytes();
  }
  return {copy.get(), all.type, n, all.d, 0, Memory::device};
}

/// `size` values on the card: those that are given, as often as it takes.
SharedInput repeated(RowKernels& kernels, std::span<const double> given, Memory memory, std::size_t size) {
  if (given.size() == size) return kernels.share(given.data(), given.size_bytes(), memory);
  const Buffer made = kernels.allocate(size * sizeof(double));
  auto* values = static_cast<double*>(made.get());
  kernels.copy(values, Memory::device, given.data(), memory, given.size_bytes());
  for (std::size_t done = given.size(); done < size; done *= 2)
    kernels.copy(values + done, Memory::device, values, Memory::device, std::min(done, size - done) * sizeof(double));
  return made;
}

class StackedFit : Immovable {
 public:
  StackedFit(JobRows& rows, const SumLayout& layout, std::vector<Problem> problems, const FitOptions& options,
             std::size_t k)
      : gpu_(cuda::gpu_of(rows.context())),
        rows_(rows),
        kernels_(rows.kernels()),
        options_(options),
        problems_(std::move(problems)),
        arrays_(gpu_),
        weights_(rows.weights_of(0, rows.shape().n)),
        clusters_(problems_.size() * k),
        best_(problems_.size()) {
    const std::size_t d = rows.shape().d;
    static_cast<Stack&>(job_) = {rows.whole(),
                                 weights_.get(),
                                 copy_of(problems_),
                                 static_cast<unsigned>(problems_.size()),
                                 static_cast<unsigned>(k),
                                 nullptr,
                                 static_cast<const SumShape&>(layout),
                                 copy_of(layout.bases),
                                 copy_of(layout.anchors)};
    job_.rules = Rules::of(options, [] { return 1.0; });
    cut_into_parts();
    job_.padded_k = cuda::blocks_for(k, half::chunk) * half::chunk;
    job_.offsets = arrays_.add<double>(2 * d * job_.count);
    job_.means = job_.offsets + d * job_.count;
    job_.packed_points = table_for(job_.points.n);
    job_.packed_centres = table_for(std::size_t{job_.count} * job_.padded_k);
    job_.labels = arrays_.add<unsigned>(job_.points.n);
    job_.sums = arrays_.add<std::uint64_t>(sums_size());
    job_.touched = arrays_.add<std::uint8_t>(clusters_, true);
    job_.moves = arrays_.add<double>(clusters_);
    double widest = 0;
    for (const ColumnRange& column : rows.columns()) widest = std::max(widest, column.max - column.min);
    queue_points(gpu_, job_, widest);
  }

  void solve() {
    const int restarts = is_optimal() ? 1 : restarts_of(options_);
    best_labels_ = restarts > 1 ? arrays_.add<unsigned>(job_.points.n) : job_.labels;
    for (int restart = 0; restart < restarts; ++restart) {
      choose_starts(restart);
      make_rounds();
      const std::vector<std::uint8_t> wins = compare(restart == 0);
      if (restart == 0) best_centres_ = restarts > 1 ? kernels_.allocate(centre_bytes()) : centres_;
      if (restarts > 1) {
        queue_keeping(gpu_, job_, cuda::Array<std::uint8_t>(gpu_, wins).get(), best_labels_,
                      static_cast<double*>(best_centres_.get()));
      }
    }
  }

  void deliver(const FitOutput& output, std::span<std::optional<FitSummary>> summaries) {
    const LabelledPiece best = labelled(best_labels_, best_centres_);
    const std::vector<std::size_t> counts = kernels_.count(best.labels, nullptr, clusters_);
    const std::vector<std::size_t> weighed =
        rows_.has_weightless_rows() ? kernels_.count(best.labels, weights_.get(), clusters_) : counts;
    kernels_.copy(output.counts, output.memory, counts.data(), Memory::host, clusters_ * sizeof counts[0]);
    kernels_.copy(output.centres, output.memory, best.centres, Memory::device, centre_bytes());
    write_labels(output.labels, output.memory);
    if (output.squared_distances != nullptr)
      measure_rows(rows_, best.centres, clusters_, best.labels, Memory::device, output.squared_distances,
                   output.memory);
    for (std::size_t p = 0; p < problems_.size(); ++p) {
      const auto sizes = std::span(weighed).subspan(p * job_.k, job_.k);
      if (problems_[p].is_left != 0 || std::ranges::max(sizes) == 0) continue;
      summaries[p] = summary_of(options_, Backend::cuda, best_[p].progress, best_[p].inertia,
                                std::span(counts).subspan(p * job_.k, job_.k), sizes, "stacked");
    }
    kernels_.wait();
  }

 private:
  struct Outcome {
    Progress progress;
    double inertia = 0;
  };

  template <class T>
  T* copy_of(const std::vector<T>& values) {
    T* made = arrays_.add<T>(values.size());
    kernels_.upload(made, values.data(), values.size() * sizeof(T));
    return made;
  }

  /// Writes the best labels to the caller's array, each numbered within its own problem.
  void write_labels(const Labels& to, Memory memory) {
    if (memory == Memory::device) return queue_own_labels(gpu_, job_, best_labels_, to);
    const Buffer room = kernels_.allocate(to.bytes());
    queue_own_labels(gpu_, job_, best_labels_, {room.get(), to.width, to.n});
    kernels_.download(to.data, room.get(), to.bytes());
  }

  half::Table table_for(std::size_t rows) {
    const unsigned steps = half::steps_for(job_.points.d);
    return {arrays_.add<unsigned>((rows + 40) * steps * 8), arrays_.add<half::Terms>(rows), steps};
  }

  [[nodiscard]] std::size_t centre_bytes() const { return clusters_ * job_.points.d * sizeof(double); }
  [[nodiscard]] std::size_t sums_size() const { return (clusters_ + job_.count) * job_.shape.stride(); }
  [[nodiscard]] bool is_optimal() const {
    return options_.start.empty() && seeks_optimum(StartRequest::of(options_), job_.points.d);
  }
  [[nodiscard]] LabelledPiece labelled(unsigned* labels, const Buffer& centres) const {
    return {0, job_.points, static_cast<const double*>(centres.get()), {labels, sizeof *labels, job_.points.n}};
  }

  /// Some eight for each multiprocessor, unless the problems are nearly as small.
  void cut_into_parts() {
    const auto wanted = 8 * static_cast<std::size_t>(gpu_.properties().multiProcessorCount);
    const unsigned even = cuda::blocks_for(job_.points.n, wanted * 256) * 256;
    const unsigned longest = std::ranges::max(problems_, {}, &Problem::n).n;
    const unsigned size = longest <= 4 * even ? longest : even;
    std::vector<Part> parts;
    for (unsigned p = 0; p < job_.count; ++p) {
      const unsigned end = problems_[p].first_row + problems_[p].n;
      for (unsigned first = problems_[p].first_row; first < end; first += size)
        parts.push_back({p, first, std::min(first + size, end)});
    }
    job_.parts = copy_of(parts);
    job_.part_count = static_cast<unsigned>(parts.size());
  }

  /// Problems of one size draw the same places.
  void take_distinct_rows(const StartRequest& request) {
    const std::size_t size = 2 * request.k + 32;
    std::map<unsigned, unsigned> known;
    std::vector<unsigned> places;
    std::vector<unsigned> lists;
    for (const Problem& problem : problems_) {
      const auto [list, is_new] = known.emplace(problem.n, places.size());
      lists.push_back(list->second);
      if (!is_new) continue;
      Random random(request.seed);
      const bool is_random = request.method == StartMethod::random;
      const std::vector<std::size_t> sample =
          even_sample(problem.n, is_random ? start_sample_rows(problem.n, request.k) : 0, random);
      for (std::size_t at = 0; at < std::min<std::size_t>(size, problem.n); ++at)
        places.push_back(static_cast<unsigned>(is_random ? sample[at] : at));
    }
    queue_distinct_start(gpu_, job_, cuda::Array<unsigned>(gpu_, places).get(),
                         cuda::Array<unsigned>(gpu_, lists).get(), static_cast<unsigned>(size));
  }

  SharedInput chosen_starts(const StartRequest& request) {
    const Buffer chosen = kernels_.allocate(centre_bytes());
    job_.centres = static_cast<double*>(chosen.get());
    // A problem that is left keeps these small numbers, which the cosine metric can scale.
    cuda::check(cudaMemsetAsync(job_.centres, 0x3f, centre_bytes(), gpu_.stream()), "filling GPU memory");
    if (is_optimal()) {
      const auto rows = [](const Problem& problem) { return problem.is_left != 0 ? 0 : problem.n; };
      queue_optimal_start(gpu_, job_, rows(std::ranges::max(problems_, {}, rows)));
    } else if (request.method == StartMethod::automatic) {
      queue_greedy_start(gpu_, job_, Random(request.seed));
    } else {
      take_distinct_rows(request);
    }
    return chosen;
  }

  void choose_starts(int restart) {
    const std::size_t d = job_.points.d;
    const SharedInput given = options_.start.empty()
                                  ? chosen_starts(StartRequest::of(options_, restart))
                                  : repeated(kernels_, options_.start, options_.start_memory, clusters_ * d);
    const Points start{given.get(), Element::float64, clusters_, d};
    // The scorer leaves a problem whose start is not finite, but the inertia must not meet it.
    if (!options_.start.empty() && options_.start_memory == Memory::device) require_finite_start(kernels_, start);
    centres_ = working_centres(kernels_, start, Memory::device, job_.rules.cosine);
    job_.centres = static_cast<double*>(centres_.get());
  }

  void make_rounds() {
    kernels_.clear(job_.sums, sums_size() * sizeof *job_.sums);
    queue_centres(gpu_, job_);
    const auto has_ended = [](const Problem& problem) {
      return problem.is_left != 0 || problem.progress.next == Next::nothing;
    };
    const int step = is_optimal() ? 3 : steps_at_once;
    for (int left = options_.max_iter;; left -= step) {
      queue_rounds(gpu_, job_, std::min(left, step - 1) + 1);
      kernels_.download(problems_.data(), job_.problems, problems_.size() * sizeof(Problem));
      const auto ended = static_cast<std::size_t>(std::ranges::count_if(problems_, has_ended));
      if (ended == problems_.size()) return check_stop();
      gpu_.report({.problems = restarts_of(options_) > 1 ? 0 : ended});
    }
  }

  /// Marks the problems whose present answer is the best so far.
  std::vector<std::uint8_t> compare(bool is_first) {
    std::vector<RowSpan> blocks;
    for (const Problem& problem : problems_) {
      for (std::size_t done = 0; done < problem.n; done += inertia_block)
        blocks.push_back({problem.first_row + done, std::min(problem.n - done, inertia_block)});
    }
    const std::vector<double> sums = inertia_of_blocks(gpu_, labelled(job_.labels, centres_), job_.weights, blocks);
    std::vector<std::uint8_t> wins(problems_.size());
    auto next = sums.begin();
    for (std::size_t p = 0; p < wins.size(); ++p) {
      const auto first = std::exchange(next, next + cuda::blocks_for(problems_[p].n, inertia_block));
      const double inertia = std::accumulate(first, next, 0.0);
      if (!is_first && best_[p].inertia <= inertia) continue;
      best_[p] = {problems_[p].progress, inertia};
      wins[p] = 1;
    }
    return wins;
  }

  Gpu& gpu_;
  JobRows& rows_;
  RowKernels& kernels_;
  const FitOptions& options_;
  std::vector<Problem> problems_;  ///< as the host last saw them
  cuda::Arrays arrays_;
  std::shared_ptr<const double> weights_;
  std::size_t clusters_;  ///< of all the problems
  Rounds job_;
  Buffer centres_;
  std::vector<Outcome> best_;
  unsigned* best_labels_ = nullptr;
  Buffer best_centres_;
};

/// Empty if the batch is not for these kernels.
std::vector<Problem> problems_of(std::span<const MatrixView> views, const FitOptions& options, std::size_t k) {
  const MatrixView& first = views.front();
  if (options.bounds_sizes() || !options.strategy.empty() || k > half::most_centres || first.d > half::most_columns ||
      views.size() * k > INT_MAX ||
      (!options.implementation.empty() && options.implementation != implementation_name(Backend::cuda)))
    return {};
  std::vector<Problem> problems;
  std::size_t rows = 0;
  for (const MatrixView& view : views) {
    if (view.type != first.type || view.is_sparse() || view.data == nullptr || view.stride_bytes() < view.row_bytes() ||
        rows + view.n > INT_MAX)
      return {};
    problems.push_back(
        {static_cast<unsigned>(rows), static_cast<unsigned>(view.n), can_take(view, options, k) ? 0U : 1U});
    rows += view.n;
  }
  if (std::ranges::all_of(problems, &Problem::is_left)) return {};
  return problems;
}

}  // namespace
}  // namespace stack

void fit_stacked(ContextState& context, std::span<const MatrixView> problems, const FitOptions& options, std::size_t k,
                 const FitOutput& output, std::span<std::optional<FitSummary>> summaries) try {
  using namespace stack;
  std::vector<Problem> own = problems_of(problems, options, k);
  if (own.empty()) return;
  const TraceRange range("stacked");
  Gpu& gpu = cuda::gpu_of(context);
  const int threads = context.threads(options.threads);
  const Points all{nullptr, problems[0].type, own.back().first_row + own.back().n, problems[0].d};
  const bool weighted = !options.weights.empty();
  const bool converts = is_converted(all.type, all.d, options.metric == Metric::cosine);
  const std::size_t copies = all.bytes() + (converts ? all.n * all.d * size_of(unit_type(all.type)) : 0);
  constexpr std::size_t usual_limbs = 4;
  if (!gpu.has_room(copies + bytes_needed(all, own.size(), k, usual_limbs, weighted), 0)) return;
  require_places(context, options, output, {.n = all.n, .k = k, .weighted = weighted});

  cuda::Array<std::byte> copy;
  const MatrixView view = stacked(gpu, problems, all.n, threads, copy);
  gpu.require_place(view.data, view.memory, "the points");
  DevicePoints data(gpu, view, threads);
  data.require(ValueRule::finite, threads);
  if (options.integer_centroids) data.require(ValueRule::whole, threads);
  if (!options.start.empty() && options.start_memory == Memory::host)
    require_values(points_of(options.start, all.d), ValueRule::finite, 0, Input::start, threads);
  const SharedInput weights =
      weighted ? repeated(*engine::row_kernels(context, threads), options.weights, options.weights_memory, all.n)
               : nullptr;
  JobRows rows(context, data, {{static_cast<const double*>(weights.get()), weighted ? all.n : 0}, Memory::device},
               options.metric, threads);
  const SumLayout layout(rows.columns(), std::ranges::max(own, {}, &Problem::n).n, rows.weight_range());
  const auto limbs = static_cast<std::size_t>(layout.format.count);
  if (layout.has_tiny_products ||
      (limbs > usual_limbs && !rows.fits_whole(bytes_needed(all, own.size(), k, limbs, weighted))))
    return;
  StackedFit fit(rows, layout, std::move(own), options, k);
  fit.solve();
  fit.deliver(output, summaries);
} catch (const DataError&) {  // NOLINT(*-empty-catch)
  // The problem that holds the value fails again by itself, and is then named.
}

}  // namespace kmbench::engine::gpu
