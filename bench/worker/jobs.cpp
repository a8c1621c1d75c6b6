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
  KMeansJob job = job_of(points, start, request.options, request.shape.threads);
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
