#include "bench/worker/serve.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <iostream>

#include "bench/support/text.hpp"
#include "bench/worker/cold.hpp"
#include "bench/worker/jobs.hpp"
#include "datasets/files.hpp"
#include "impls/registry.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

Reply describe(const Implementation& implementation) {
  const DeviceStatus device = implementation.device().status();
  Strings supports(implementation.supports.begin(), implementation.supports.end());
  supports.emplace_back("shifts");
  if (can_evict(implementation.device())) supports.emplace_back("cold");
  return {.status = device.unavailable.empty() ? Status::ok : Status::skipped,
          .reason = device.unavailable,
          .source = std::string(implementation.source),
          .summary = std::string(implementation.summary),
          .hardware = device.hardware,
          .device = device.model,
          .precision = implementation.precision,
          .promise = implementation.promise,
          .timer = "kmbench",
          .supports = supports};
}

Reply consider(const Implementation& implementation, const Request& request) {
  const Needs needs = implementation.needs(shape_with(request.shape, request.options));
  if (!needs.declined.empty()) return Reply::of(Status::skipped, needs.declined);
  // A whole fit goes through in chunks if it must.
  if (request.settings.is_whole_fit()) return {.host_bytes = needs.least_host_bytes.value_or(needs.host_bytes)};
  if (const std::size_t free = implementation.device().free_bytes(); needs.device_bytes > free) {
    return Reply::of(Status::skipped, fmt::format("it needs {} of device memory, and {} is free",
                                                  bytes_text(needs.device_bytes), bytes_text(free)));
  }
  return {.host_bytes = needs.host_bytes, .work = needs.work};
}

Reply run_request(const Implementation& implementation, const Request& request) {
  Device& device = implementation.device();
  const Shape& shape = request.shape;
  device.wake();
  const std::size_t before = device.peak_bytes();
  const bool whole_fit = request.settings.is_whole_fit();
  const Backend backend = backend_of(implementation);
  Reply reply = whole_fit ? run_fit(backend, request)
                          : std::visit([&](auto make) { return run_job(make, backend, request); }, implementation.make);
  if (implementation.promise == Verdict::exact && request.warm_up && !whole_fit) {
    if (const std::size_t peak = device.peak_bytes(); peak > 0) {
      const std::size_t given = before + shape.point_bytes() + output_bytes(request.problem, shape);
      reply.details.emplace_back("extra_bytes", static_cast<double>(peak - std::min(peak, given)));
    }
    if (request.ceilings) {
      for (const auto& ceiling : device.ceilings(shape.point_bytes(), shape.threads))
        reply.details.emplace_back(ceiling);
    }
  }
  device.rest();
  return reply;
}

}  // namespace

Reply answer(std::string_view implementation, const Request& request) {
  const Implementation* found = find_implementation(request.problem, implementation);
  if (found == nullptr) {
    return Reply::of(Status::skipped, fmt::format("{} does not solve {}", implementation, word_for(request.problem)));
  }
  try {
    Reply described = describe(*found);
    if (described.status != Status::ok) return described;
    if (request.op == Op::describe) {
      if (found->strategies != nullptr) described.strategies = found->strategies();
      return described;
    }
    if (const std::string reason = why_unsupported(request, described.supports); !reason.empty())
      return Reply::of(Status::skipped, reason);
    if (request.op == Op::offer) return consider(*found, request);
    return run_request(*found, request);
  } catch (const Declined& declined) {
    found->device().rest();
    return Reply::of(Status::skipped, declined.what());
  } catch (const std::bad_alloc&) {
    return Reply::of(Status::failed, "it ran out of host memory");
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
