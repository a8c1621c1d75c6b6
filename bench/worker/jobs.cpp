#include "bench/worker/jobs.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>
#include <thread>

#include "bench/support/hash.hpp"
#include "bench/worker/timing.hpp"
#include "datasets/generate.hpp"
#include "datasets/npy.hpp"
#include "kmbench/engine.hpp"

namespace kmbench::bench {
namespace {

/// Timers start from ordinary memory whose pages have been touched, and a mapped file is not that.
data::Table read_points(const Request& request) {
  const data::Table mapped = data::read_npy(request.files.at("points"));
  // The implementation has agreed to the request's type, and perhaps not to the file's.
  if (is_half(mapped.type) && mapped.type != request.shape.type) return data::converted(mapped, Element::float32, 1);
  const auto parts = static_cast<std::size_t>(mapped.bytes() > (std::size_t{8} << 20) ? request.shape.threads : 1);
  return data::make_table(mapped.type, mapped.n, mapped.d, [&](void* x) {
    const auto copy = [&](std::size_t part) {
      const std::size_t first = mapped.bytes() * part / parts;
      std::memcpy(static_cast<char*>(x) + first, static_cast<const char*>(mapped.data) + first,
                  mapped.bytes() * (part + 1) / parts - first);
    };
    // Not OpenMP's threads, which would spin on into the timers.
    std::vector<std::jthread> others;
    for (std::size_t part = 1; part < parts; ++part) others.emplace_back(copy, part);
    copy(0);
  });
}

std::vector<double> read_weights(const Request& request) {
  return request.shape.weighted ? data::doubles_of(data::read_npy(request.files.at("weights"))) : std::vector<double>();
}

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

/// Either problem's answer is an array of indices and one of real numbers.
struct Output {
  Labels indices;
  std::span<double> values;

  /// What an earlier run left must not pass for this run's answer.
  void spoil() const {
    std::ranges::fill(values, NAN);
    std::memset(indices.data, 0xff, indices.bytes());
  }
};

Reply time_job(const Output& output, const std::function<std::unique_ptr<Solver>()>& make, std::size_t runs) {
  std::set<std::uint64_t> answers;
  const auto keep = [&] {
    answers.insert(Hash().add(output.values).add(output.indices.data, output.indices.bytes()).value());
  };
  Reply reply = time_runs({[&] { output.spoil(); }, make, keep}, runs);
  reply.distinct_answers = answers.size();
  return reply;
}

}  // namespace

Reply run_job(KMeansFactory make, const Request& request) {
  const data::Table points = read_points(request);
  const std::vector<double> start = data::doubles_of(data::read_npy(request.files.at("start")));
  const std::vector<double> weights = read_weights(request);
  KMeansJob job = job_of(points, start, request.options, request.shape.threads, weights);
  job.max_iter = std::min(job.max_iter, 1);
  KMeansResult result(job);
  const auto time = [&](std::size_t runs) {
    return time_job({result.labels, result.centres}, [&] { return make(job, result); }, runs);
  };
  if (request.warm_up) time(1);
  job.max_iter = request.options.max_iter;
  Reply reply = time(request.runs);
  reply.iterations = result.iterations;
  reply.converged = result.converged;
  data::write_npy(request.files.at("centres"), Points{result.centres.data(), Element::float64, job.k(), points.d},
                  false);
  data::write_npy(request.files.at("labels"), result.labels, false);
  return reply;
}

Reply run_fit(Backend backend, const Request& request) {
  const data::Table points = read_points(request);
  const std::vector<double> weights = read_weights(request);
  const std::size_t batch = request.settings.batch;
  if (batch == 0 || points.n % batch != 0) throw InputError(R"("batch" must divide the number of points)");
  const std::size_t n = points.n / batch;
  std::vector<MatrixView> problems(batch, {points.data, points.type, n, points.d});
  for (std::size_t p = 0; p < batch; ++p)
    problems[p].data = static_cast<const std::byte*>(points.data) + p * n * problems[p].row_bytes();
  FitOptions options = with_options(FitOptions{.k = request.shape.k, .seed = request.seed}, request.options);
  options.weights = weights;
  if (!request.init.empty()) options.init = request.init;

  const Context context(
      {.backend = backend, .threads = request.shape.threads, .memory_limit = request.settings.memory_limit << 20});
  std::vector<Fit> fits;
  std::vector<double> centres;
  std::vector<std::byte> labels;
  std::set<std::uint64_t> answers;
  const auto keep = [&] {
    centres.clear();
    labels.clear();
    for (const Fit& one : fits) {
      centres.insert(centres.end(), one.centres.begin(), one.centres.end());
      const std::span bytes(static_cast<const std::byte*>(one.labels.data), one.labels.bytes());
      labels.insert(labels.end(), bytes.begin(), bytes.end());
    }
    answers.insert(Hash().add(centres).add(labels.data(), labels.size()).value());
  };
  const Trial trial{[&] { fits.clear(); }, [&] { return std::make_unique<WholeFit>(context, problems, options, fits); },
                    keep};
  // The context is new, so its pool and pinned memory are filled by a run of one round.
  if (request.warm_up || backend == Backend::cuda) {
    options.max_iter = std::min(options.max_iter, 1);
    time_runs(trial, 1);
    options.max_iter = request.options.max_iter;
    answers.clear();
  }
  Reply reply = time_runs(trial, request.runs);
  reply.distinct_answers = answers.size();
  reply.iterations = std::ranges::max_element(fits, {}, &Fit::iterations)->iterations;
  reply.converged = std::ranges::all_of(fits, &Fit::converged);
  data::write_npy(request.files.at("centres"), Points{centres.data(), Element::float64, batch * options.k, points.d},
                  false);
  data::write_npy(request.files.at("labels"), Labels{labels.data(), label_width(options.k), points.n}, false);
  return reply;
}

Reply run_job(NearestFactory make, const Request& request) {
  const data::Table points = read_points(request);
  const NearestJob job{points, request.shape.threads};
  NearestResult result(job);
  const Output output{{result.neighbours.data(), sizeof(std::uint32_t), points.n}, result.distances};
  const auto time = [&](std::size_t runs) { return time_job(output, [&] { return make(job, result); }, runs); };
  if (request.warm_up) time(1);
  Reply reply = time(request.runs);
  data::write_npy(request.files.at("neighbours"), output.indices, false);
  data::write_npy(request.files.at("distances"), Points{result.distances.data(), Element::float64, points.n, 1}, false);
  return reply;
}

}  // namespace kmbench::bench
