// Each backend has a table of strategies. The choice, the memory estimate, `check` and the gate all read it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include <memory>
#include "kmbench/context.hpp"
#include "kmbench/shape.hpp"

namespace kmbench::engine {

class Assigner;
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
  /// Null if the values do not suit it. The job must outlive the assigner.
  std::unique_ptr<Assigner> (*make)(const Job&) = nullptr;
  bool takes_new_points = false;  ///< at each first step, so that it can serve prepared centres
  int least_architecture = 0;     ///< of the CUDA code, as in sm_80
  bool gives_way = false;         ///< to the next strategy, unless it is forced, if its memory cannot be had
};

namespace cpu {
std::span<const Strategy> strategy_table();
}
namespace gpu {
std::span<const Strategy> strategy_table();
}

/// In the order in which they are tried. The last takes any job. Empty for a backend that was not built.
std::span<const Strategy> strategy_table(Backend backend);

/// What the strategies that a job may come to take of the backend's memory beside the points, for usual values. The
/// shape's type is that of JobRows.
std::size_t working_bytes(Backend backend, const Shape& shape);

/// The first to try after `last`, which may be null. Throws Declined if the shape forces one that cannot take it.
const Strategy* next_strategy(Backend backend, const Shape& shape, const Strategy* last);

std::string does_not_apply(const Strategy& strategy);

}  // namespace kmbench::engine
