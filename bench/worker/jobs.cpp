#include "bench/worker/jobs.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include <climits>
#include "bench/support/hash.hpp"
#include "bench/worker/cold.hpp"
#include "bench/worker/input.hpp"
#include "bench/worker/timing.hpp"
#include "datasets/npy.hpp"
#include "impls/support/ceilings.hpp"
#include "kmbench/engine.hpp"
#include "library/core/contract.hpp"

namespace kmbench::bench {
namespace {

/// One call, or one batch, that leaves its answers in `fits`.
class WholeFit final : public Solver {
 public:
  WholeFit(const Context& context, std::span<const MatrixView> problems, const FitOptions& options,
           std::vector<Fit>& fits)
      : context_(context), problems_(problems), options_(options), fits_(fits) {}

  void solve() override {
    if (problems_.size() > 1) {
      fits_ = fit_batch(context_, problems_, options_);
    } else {
      fits_.push_back(fit(PreparedData(context_, problems_.front()), options_));
    }
  }
  [[nodiscard]] std::string strategy_used() const override { return fits_.front().strategy; }

 private:
  const Context& context_;
  std::span<const MatrixView> problems_;
  const FitOptions& options_;
  std::vector<Fit>& fits_;
};

/// What differs from one kind of job to another. Only `make`, and the solver that it returns, are timed.
struct Steps {
  /// What an earlier run left must not pass for this run's answer.
  std::function<void()> spoil;
  std::function<std::unique_ptr<Solver>()> make;
  /// Writes the answer to the request's files.
  std::function<void(Reply&)> deliver;
  /// A hash of the answer that is the same for any shift.
  std::function<std::uint64_t(std::size_t shift)> digest;
};

void warm_up(const Steps& steps) {
  time_runs({[&](std::size_t /*run*/) { steps.spoil(); }, steps.make, {}, [](std::size_t /*run*/) {}}, 1);
}

Reply time_job(const Request& request, Backend backend, RunInput& input, const Steps& steps) {
  const CacheSweep sweep(request.cold_bytes, request.shape.threads);
  std::set<std::uint64_t> answers;
  Reply judged;
  Trial trial{.make = steps.make};
  trial.before = [&](std::size_t run) {
    input.shift_to(request.shift_of(run));
    steps.spoil();
    sweep();
  };
  // The copy leaves the points in the card's cache.
  if (backend == Backend::cuda && request.cold_bytes > 0)
    trial.after_load = [&] { evict_gpu_cache(request.cold_bytes); };
  trial.after = [&](std::size_t run) {
    if (run == request.judged_run()) steps.deliver(judged);
    answers.insert(steps.digest(request.shift_of(run)));
  };
  Reply reply = time_runs(trial, request.runs);
  reply.iterations = judged.iterations;
  reply.converged = judged.converged;
  reply.distinct_answers = answers.size();
  return reply;
}

void write_clusters(const Request& request, std::span<const double> centres, std::size_t d, const Labels& labels) {
  data::write_npy(request.files.at("centres"), Points{centres.data(), Element::float64, centres.size() / d, d}, false);
  data::write_npy(request.files.at("labels"), labels, false);
}

std::uint64_t digest_of(const KMeansAnswer& answer, std::size_t shift) {
  const Labels& labels = answer.labels;
  return Hash().add(answer.centres).add_rotated(labels.data, labels.bytes(), shift * labels.width).value();
}

}  // namespace

Reply run_job(KMeansFactory make, Backend backend, const Request& request) {
  RunInput input(request);
  const std::vector<double> start = data::doubles_of(data::read_npy(request.files.at("start")));
  KMeansJob job = job_of(input.points(), start, request.options, request.shape.threads, input.weights());
  KMeansResult result(job);
  Steps steps{.make = [&] { return make(job, result); },
              .digest = [&](std::size_t shift) { return digest_of(result, shift); }};
  steps.spoil = [&] {
    std::ranges::fill(result.centres, NAN);
    std::memset(result.labels.data, 0xff, result.labels.bytes());
  };
  steps.deliver = [&](Reply& reply) {
    reply.iterations = result.iterations;
    reply.converged = result.converged;
    write_clusters(request, result.centres, job.points.d, result.labels);
  };
  job.max_iter = std::min(job.max_iter, 1);
  if (request.warm_up) warm_up(steps);
  job.max_iter = request.options.max_iter;
  return time_job(request, backend, input, steps);
}

Reply run_fit(Backend backend, const Request& request) {
  RunInput input(request);
  const Points& points = input.points();
  const std::size_t batch = request.settings.batch;
  if (batch == 0 || points.n % batch != 0) throw InputError(R"("batch" must divide the number of points)");
  const std::size_t n = points.n / batch;
  std::vector<MatrixView> problems(batch, {points.data, points.type, n, points.d});
  for (std::size_t p = 0; p < batch; ++p)
    problems[p].data = static_cast<const std::byte*>(points.data) + p * n * problems[p].row_bytes();
  FitOptions options = with_options(FitOptions{.k = request.shape.k, .seed = request.seed}, request.options);
  options.weights = input.weights();
  if (!request.init.empty()) options.init = request.init;
  options.passes = static_cast<int>(std::min<std::size_t>(request.settings.passes, INT_MAX));

  const Context context(
      {.backend = backend, .threads = request.shape.threads, .memory_limit = request.settings.memory_limit << 20});
  std::vector<Fit> fits;
  Steps steps{.spoil = [&] { fits.clear(); },
              .make = [&] { return std::make_unique<WholeFit>(context, problems, options, fits); }};
  steps.deliver = [&](Reply& reply) {
    reply.iterations = std::ranges::max_element(fits, {}, &Fit::iterations)->iterations;
    reply.converged = std::ranges::all_of(fits, &Fit::converged);
    std::vector<double> centres;
    std::vector<std::byte> labels;
    for (const Fit& one : fits) {
      centres.insert(centres.end(), one.centres.begin(), one.centres.end());
      const std::span bytes(static_cast<const std::byte*>(one.labels.data), one.labels.bytes());
      labels.insert(labels.end(), bytes.begin(), bytes.end());
    }
    write_clusters(request, centres, points.d, {labels.data(), label_width(options.k), points.n});
  };
  // Another order of the rows gives another start.
  steps.digest = [&](std::size_t /*shift*/) {
    Hash hash;
    for (const Fit& one : fits)
      hash.add(digest_of(KMeansAnswer{one.centres, one.labels, one.iterations, one.converged}, 0));
    return hash.value();
  };
  // The context is new, so its pool and pinned memory are filled by a run of one round.
  options.max_iter = std::min(options.max_iter, 1);
  if (request.warm_up || backend == Backend::cuda) warm_up(steps);
  options.max_iter = request.options.max_iter;
  return time_job(request, backend, input, steps);
}

Reply run_job(NearestFactory make, Backend backend, const Request& request) {
  RunInput input(request);
  const data::Table queries = queries_in(request);
  const data::Table mask = request.shape.masked ? data::read_npy(request.files.at("mask")) : data::Table();
  const NearestJob job{input.points(),
                       request.shape.threads,
                       request.shape.neighbours_each(),
                       queries,
                       request.options.metric,
                       request.options.strategy,
                       {static_cast<const std::uint8_t*>(mask.data), mask.bytes()}};
  engine::validate_request(job);
  NearestResult result(job);
  const Labels neighbours{result.neighbours.data(), sizeof(std::uint32_t), result.neighbours.size()};
  Steps steps{.make = [&] { return make(job, result); }};
  steps.spoil = [&] {
    std::ranges::fill(result.distances, NAN);
    std::ranges::fill(result.neighbours, UINT32_MAX);
  };
  steps.deliver = [&](Reply& /*reply*/) {
    data::write_npy(request.files.at("neighbours"), neighbours, false);
    data::write_npy(request.files.at("distances"),
                    Points{result.distances.data(), Element::float64, job.asked().n, job.k}, false);
  };
  // With a shift, ties fall otherwise.
  steps.digest = [&](std::size_t shift) {
    const std::size_t bytes = job.has_queries() ? 0 : shift * job.k * sizeof(double);
    return Hash()
        .add_rotated(result.distances.data(), result.distances.size_bytes(), bytes)
        .add(neighbours.data, request.shifts.empty() ? neighbours.bytes() : 0)
        .value();
  };
  if (request.warm_up) warm_up(steps);
  return time_job(request, backend, input, steps);
}

}  // namespace kmbench::bench
