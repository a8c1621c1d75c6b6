#include "bench/run/probe.hpp"

#include <algorithm>

namespace kmbench::bench {
namespace {

constexpr int fewest_rounds = 4;

}  // namespace

Reply Prober::probe(Worker& worker, Shape shape, int max_iter) {
  constexpr std::size_t widest = 1024;
  const ProblemDescriptor& problem = descriptor_of(worker.contender().problem);
  if (problem.probe == nullptr || worker.description().promise == Verdict::approximate) return {};
  shape.n = std::max(shape.n, probe_rows);
  shape.d = std::min(shape.d, widest);
  const int rounds = std::clamp(max_iter, fewest_rounds, probe_rounds);
  const std::tuple key{&worker, shape.n, shape.d, shape.type, rounds};
  if (!faults_.contains(key)) {
    Reply reply = problem.probe(worker, shape, rounds, scratch_);
    if (reply.status != Status::ok) return reply;
    faults_[key] = reply.reason;
  }
  return Reply::of(Status::ok, faults_[key]);
}

Reply Prober::probe(Worker& worker, std::size_t rows) {
  Request request;
  for (const auto& [n, rounds] : {std::pair{rows, probe_rounds}, {probe_rows, fewest_rounds}}) {
    for (const Element type : {Element::float32, Element::uint8}) {
      request = {.shape = {.n = n, .d = 2, .k = 3, .type = type, .threads = 2}, .options = {.max_iter = rounds}};
      if (worker.offer(request).status != Status::skipped) return probe(worker, request.shape, rounds);
    }
  }
  return probe(worker, request.shape, fewest_rounds);
}

}  // namespace kmbench::bench
