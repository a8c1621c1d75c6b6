// Each backend has a table of strategies. The choice, the memory estimate, `check` and the gate all read it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "kmbench/context.hpp"
#include "kmbench/shape.hpp"

namespace kmbench::engine {

struct Job;

/// Whether a strategy takes the jobs of one shape.
enum class Applies : std::uint8_t {
  never,
  if_forced,  ///< it can, but is not expected to pay
  perhaps,    ///< the values decide
  surely,
};

struct Strategy {
  const char* name = nullptr;
  const char* takes = nullptr;  ///< what it is for, in a few words
  Applies (*applies)(const Shape&) = nullptr;
  /// The backend's memory, beyond the points and the answer, if each sum has so many limbs.
  std::size_t (*bytes)(const Shape&, std::size_t limbs) = nullptr;
  /// Goes on from the centres and the round count in the answer, whose arrays are in the backend's memory. Returns
  /// false, with the rounds so far in the answer and no labels, if the rest must be left to a later strategy.
  bool (*run)(const Job&, KMeansAnswer&) = nullptr;
  int least_architecture = 0;  ///< of the CUDA code, as in sm_80
  bool gives_way = false;      ///< to the next strategy, unless it is forced, if its memory cannot be had
};

namespace cpu {
std::span<const Strategy> strategy_table();
}
namespace gpu {
std::span<const Strategy> strategy_table();
}

/// In the order in which they are tried. The last takes any job. Empty for a backend that was not built.
std::span<const Strategy> strategy_table(Backend backend);

/// Of the strategies that a job of this shape may come to, or of the one that it forces.
Needs kmeans_needs(Backend backend, const Shape& shape);

/// What those take of the backend's memory beside the points, for usual values. The shape's type is that of JobRows.
std::size_t working_bytes(Backend backend, const Shape& shape);

/// Runs the job to its end, and returns the names of the strategies that took part. Throws Declined if the one that is
/// forced cannot begin.
std::string run_strategies(Backend backend, Job& job, KMeansAnswer& answer);

}  // namespace kmbench::engine
