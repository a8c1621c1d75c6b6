#include "bench/run/worker.hpp"

#include <fmt/core.h>

#include <system_error>

#include "bench/record/skips.hpp"
#include "datasets/text/encoding.hpp"

namespace kmbench::bench {
namespace {

/// CUDA, OpenGL, PyTorch and CuPy all say "out of memory", and a rank that dies of it can leave nothing else.
bool tells_of_full_gpu(const Reply& reply, bool on_gpu) {
  const std::string reason = data::lower_case(reply.reason);
  const auto says = [&](std::string_view words) { return reason.find(words) != std::string::npos; };
  if (reply.status == Status::skipped && says("of device memory")) return true;
  return reply.status != Status::ok && says("out of memory") && (on_gpu || says("cuda"));
}

}  // namespace

void Worker::start() {
  if (process_) return;
  Strings settings;
  for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LP_NUM_THREADS"}) {
    settings.push_back(fmt::format("{}={}", name, threads_));
  }
  // glibc's heap then keeps up to 1 GiB of freed pages, so that no worker pays for page faults that another does not.
  settings.insert(settings.end(), {"MALLOC_MMAP_MAX_=0", fmt::format("MALLOC_TRIM_THRESHOLD_={}", 1 << 30)});
  if (contender_.ranks > 0) {
    // The user asked for this many ranks, whatever the cores, and as whoever runs kmbench.
    settings.insert(settings.end(),
                    {"OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
                     "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"});
    // On busy cores a rank that spins holds up the one that it waits for, by a time slice for each message.
    settings.emplace_back("OMPI_MCA_mpi_yield_when_idle=1");
  }
  process_ = std::make_unique<Process>(contender_.command, settings, *janitor_);
}

void Worker::start_early() try {
  if (contender_.missing.empty() && !description_) start();
} catch (const std::system_error&) {
  process_.reset();
}

void Worker::stop() {
  process_.reset();
  description_.reset();
}

Reply Worker::exchange(const Request& request) {
  start();
  const auto asked = Clock::now();
  process_->write(line_of(request));
  while (const std::optional<std::string> line = process_->read_line(asked, timeout_)) {
    // Libraries print things of their own.
    if (line->starts_with('{')) return parse_reply(*line, request);
  }
  if (seconds_since(asked) >= timeout_) {
    process_->end(0);
    return Reply::of(Status::timeout, fmt::format("no answer within {} s; --timeout allows more", timeout_));
  }
  const std::string ending = process_->end(1);
  const std::string said = process_->last_words();
  return Reply::of(Status::failed, said.empty() ? ending : ending + ": " + said);
}

Reply Worker::ask(const Request& request) {
  if (!contender_.missing.empty()) return Reply::of(Status::skipped, contender_.missing);
  Reply reply;
  try {
    reply = exchange(request);
  } catch (const std::exception& error) {
    reply = Reply::of(Status::failed, error.what());
  }
  reply.reason = without_credentials(reply.reason);
  if (tells_of_full_gpu(reply, description_ && description_->hardware == Hardware::gpu)) {
    reply = {Status::skipped, fmt::format("{}: {}", skip::gpu_memory, reply.reason), true};
  }
  const bool unusable = request.op == Op::describe && reply.status == Status::skipped;
  if (reply.status == Status::failed || reply.status == Status::timeout || unusable || reply.short_of_gpu_memory)
    process_.reset();
  return reply;
}

const Reply& Worker::description() {
  if (!description_ || description_->status > Status::skipped) {
    description_ = ask({.op = Op::describe, .problem = contender_.problem});
  }
  return *description_;
}

Reply Worker::offer(Request request) {
  if (const Reply& described = description(); described.status != Status::ok) return described;
  request.op = Op::offer;
  request.problem = contender_.problem;
  // A worker ignores the keys that it does not know.
  if (const std::string reason = why_unsupported(request, description_->supports); !reason.empty())
    return Reply::of(Status::skipped, reason);
  return ask(request);
}

}  // namespace kmbench::bench
