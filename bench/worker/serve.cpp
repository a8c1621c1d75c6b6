#include "bench/worker/serve.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <iostream>
#include <limits>
#include <set>

#include "bench/support/hash.hpp"
#include "bench/support/text.hpp"
#include "bench/worker/timing.hpp"
#include "datasets/npy.hpp"

namespace kmbench::bench {
namespace {

/// Timers start from ordinary memory whose pages have been touched, and a mapped file is not that.
data::Table own_copy(const data::Table& mapped) {
  return data::make_table(mapped.type, mapped.n, mapped.d, [&](void* x) { std::memcpy(x, mapped.data, mapped.bytes()); });
}

Reply run_kmeans(KMeansFactory make, const Request& request) {
  const data::Table points = own_copy(data::read_npy(request.files.at("points")));
  const std::vector<double> start = data::doubles_of(data::read_npy(request.files.at("start")));
  KMeansJob job{points, start, std::min(request.max_iter, 1), request.shape.integer_centroids, request.shape.threads};
  KMeansResult result(job);
  std::set<std::uint64_t> answers;
  const Trial trial{
      // What an earlier run left must not pass for this run's answer.
      .before =
          [&] {
            std::ranges::fill(result.centres, std::numeric_limits<double>::quiet_NaN());
            std::memset(result.labels.data, 0xff, result.labels.bytes());
            result.iterations = 0;
            result.converged = false;
          },
      .make = [&] { return make(job, result); },
      .after =
          [&] {
            Hash hash;
            hash.add(result.centres).add(result.labels.data, result.labels.bytes());
            answers.insert(hash.add(static_cast<std::uint64_t>(result.iterations)).value());
          },
  };
  if (request.warm_up) time_runs(trial, 1);
  answers.clear();
  job.max_iter = request.max_iter;
  Reply reply{.seconds = time_runs(trial, request.runs)};
  reply.iterations = result.iterations;
  reply.converged = result.converged;
  reply.distinct_answers = answers.size();
  data::write_npy(request.files.at("centres"), Points{result.centres.data(), Element::float64, job.k(), points.d}, false);
  data::write_npy(request.files.at("labels"), result.labels, false);
  return reply;
}

Reply describe(const Implementation& implementation) {
  const DeviceStatus device = implementation.device().status();
  return {.status = device.unavailable.empty() ? Status::ok : Status::skipped,
          .reason = device.unavailable,
          .source = std::string(implementation.source),
          .summary = std::string(implementation.summary),
          .hardware = device.hardware,
          .device = device.model,
          .precision = implementation.precision,
          .promise = implementation.promise};
}

Reply consider(const Implementation& implementation, const Shape& shape) {
  const Needs needs = implementation.needs(shape);
  if (!needs.declined.empty()) return Reply::of(Status::skipped, needs.declined);
  if (const std::size_t free = implementation.device().free_bytes(); needs.device_bytes > free) {
    return Reply::of(Status::skipped, fmt::format("it needs {} of device memory, and {} is free",
                                                  bytes_text(needs.device_bytes), bytes_text(free)));
  }
  return {.host_bytes = needs.host_bytes};
}

}  // namespace

Reply answer(std::string_view implementation, const Request& request) {
  const Implementation* found = find_implementation(request.problem, implementation);
  if (found == nullptr) {
    return Reply::of(Status::skipped, fmt::format("{} does not solve {}", implementation, word_for(request.problem)));
  }
  try {
    if (Reply reply = describe(*found); request.op == Op::describe || reply.status != Status::ok) return reply;
    if (request.op == Op::offer) return consider(*found, request.shape);
    Reply reply = run_kmeans(std::get<KMeansFactory>(found->make), request);
    found->device().rest();
    return reply;
  } catch (const std::bad_alloc&) {
    return Reply::of(Status::failed, "it ran out of memory");
  } catch (const std::exception& error) {
    return Reply::of(Status::failed, error.what());
  }
}

int serve(std::string_view implementation) {
  // Whatever an implementation prints goes to standard error, and cannot be taken for a reply.
  const data::Descriptor replies(dup(STDOUT_FILENO));
  dup2(STDERR_FILENO, STDOUT_FILENO);
  for (std::string line; std::getline(std::cin, line);) {
    const Request request = parse_request(line);
    if (!replies.write(line_of(answer(implementation, request), request.op))) return 3;
  }
  return 0;
}

}  // namespace kmbench::bench
