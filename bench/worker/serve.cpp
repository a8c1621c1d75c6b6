#include "bench/worker/serve.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <malloc.h>
#include <iostream>

#include "bench/support/text.hpp"
#include "bench/worker/jobs.hpp"
#include "datasets/files.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

Reply describe(const Implementation& implementation) {
  const DeviceStatus device = implementation.device().status();
  return {.status = device.unavailable.empty() ? Status::ok : Status::skipped,
          .reason = device.unavailable,
          .source = std::string(implementation.source),
          .summary = std::string(implementation.summary),
          .hardware = device.hardware,
          .device = device.model,
          .precision = implementation.precision,
          .promise = implementation.promise,
          .timer = "kmbench"};
}

Reply consider(const Implementation& implementation, const Shape& shape) {
  const Needs needs = implementation.needs(shape);
  if (!needs.declined.empty()) return Reply::of(Status::skipped, needs.declined);
  if (const std::size_t free = implementation.device().free_bytes(); needs.device_bytes > free) {
    return Reply::of(Status::skipped, fmt::format("it needs {} of device memory, and {} is free",
                                                  bytes_text(needs.device_bytes), bytes_text(free)));
  }
  return {.host_bytes = needs.host_bytes, .work = needs.work};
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
    found->device().wake();
    Reply reply = std::visit([&](auto make) { return run_job(make, request); }, found->make);
    if (request.ceilings && found->promise == Verdict::exact) {
      for (const auto& ceiling : found->device().ceilings(request.shape.point_bytes(), request.shape.threads))
        reply.details.emplace_back(ceiling);
    }
    found->device().rest();
    return reply;
  } catch (const Declined& declined) {
    found->device().rest();
    return Reply::of(Status::skipped, declined.what());
  } catch (const std::bad_alloc&) {
    return Reply::of(Status::failed, "it ran out of memory");
  } catch (const std::exception& error) {
    return Reply::of(Status::failed, error.what());
  }
}

void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
#endif
}

int serve(std::string_view implementation) {
  keep_freed_memory();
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
