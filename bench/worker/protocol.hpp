// What the supervisor and a worker say to each other, one JSON object to a line. docs/protocol.md has the format.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bench/support/fields.hpp"
#include "bench/support/fit_settings.hpp"
#include "bench/support/problem.hpp"
#include "impls/options.hpp"

namespace kmbench::bench {

enum class Op : std::uint8_t {
  describe,  ///< what are you, and can you run here?
  offer,     ///< would you take a job of this shape?
  run,
};
template <>
inline constexpr Words<3> words<Op>{"describe", "offer", "run"};

struct Request {
  Op op = Op::describe;
  Problem problem = Problem::kmeans;
  Shape shape;  ///< of whose own options only `weighted` and `queries` are read
  KMeansOptions options;
  std::map<std::string, std::string> files;  ///< the .npy arrays to read and to write, by name
  std::size_t runs = 1;
  bool warm_up = false;   ///< one untimed run of one round comes first
  bool ceilings = false;  ///< a tuned worker also measures its device's memory
  FitSettings settings;
  /// How an exact worker is to choose the start of a whole fit, as FitOptions has it.
  std::string init;
  std::uint64_t seed = 1;
  /// One for each run, or none. A run's row i is row (i + shift) mod n of the points and of the weights.
  std::vector<std::size_t> shifts;
  std::optional<std::size_t> judged;  ///< the run whose answer goes in the files; by default, the last
  std::size_t cold_bytes = 0;         ///< so many other bytes go through the caches before each run

  [[nodiscard]] std::size_t judged_run() const { return judged.value_or(runs - 1); }
  [[nodiscard]] std::size_t shift_of(std::size_t run) const { return shifts.empty() ? 0 : shifts.at(run); }
};

/// Why a worker that supports only these names must decline the request's job; empty if it need not.
std::string why_unsupported(const Request& request, std::span<const std::string> supported);

/// The labels; or the neighbours and their distances.
inline std::size_t output_bytes(Problem problem, const Shape& shape) {
  return (shape.*descriptor_of(problem).output_bytes)();
}

/// For each phase, the seconds of each run; or for each counter, its value in each run.
using Timings = std::map<std::string, std::vector<double>>;

struct Reply {
  Status status = Status::ok;
  std::string reason;
  bool short_of_gpu_memory = false;  ///< the supervisor's reading of the reason

  // To `describe`. The defaults are what is assumed of a worker that does not say.
  std::string source;
  std::string summary;
  Hardware hardware = Hardware::cpu;
  std::string device;
  Precision precision = Precision::float32;
  Verdict promise = Verdict::drifted;  ///< an approximate worker may choose its own start, and is not probed
  std::string timer;
  std::vector<std::string> supports;    ///< options and types, beyond those that any worker is offered
  std::vector<std::string> strategies;  ///< that can be forced

  // To `offer`.
  std::size_t host_bytes = 0;
  double work = 0;

  // To `run`.
  Timings seconds;
  Timings counters;
  int iterations = 0;
  std::optional<bool> converged;
  std::size_t distinct_answers = 1;  ///< among the runs
  Fields details;                    ///< anything else that the row should record

  [[nodiscard]] bool takes(std::string_view name) const { return std::ranges::count(supports, name) > 0; }

  static Reply of(Status status, std::string reason) { return {.status = status, .reason = std::move(reason)}; }
};

std::string line_of(const Request& request);
std::string line_of(const Reply& reply, Op op);

/// Both throw InputError if the line breaks the protocol.
Request parse_request(std::string_view line);
Reply parse_reply(std::string_view line, const Request& request);

}  // namespace kmbench::bench
