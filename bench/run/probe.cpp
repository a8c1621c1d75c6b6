#include "bench/run/probe.hpp"

namespace kmbench::bench {

Reply Prober::probe(Worker& worker, Shape shape) {
  constexpr std::size_t widest = 1024;
  const ProblemDescriptor& problem = descriptor_of(worker.contender().problem);
  if (problem.probe == nullptr || worker.description().approximate) return {};
  shape.d = std::min(shape.d, widest);
  const std::tuple key{&worker, shape.d, shape.type};
  if (!faults_.contains(key)) {
    Reply reply = problem.probe(worker, shape, scratch_);
    if (reply.status != Status::ok) return reply;
    faults_[key] = reply.reason;
  }
  return Reply::of(Status::ok, faults_[key]);
}

Reply Prober::probe(Worker& worker) {
  Shape shape = probe_shape;
  if (worker.offer(shape, {.max_iter = probe_rounds}).status == Status::skipped) shape.type = Element::uint8;
  return probe(worker, shape);
}

}  // namespace kmbench::bench
