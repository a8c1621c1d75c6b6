// What a backend does for the search. Pointers and points are in its memory, and a GPU only queues the work.
#pragma once

#include <memory>

#include "library/core/context.hpp"
#include "library/kmeans/search/rules.hpp"

namespace kmbench::engine::search {

/// It keeps the centres and their axes in int8, and reads and writes the state's arrays.
class Kernels : Immovable {
 public:
  virtual ~Kernels() = default;

  /// A centre's history is its standing, and then the axis from its lower half to its upper. It may be null for none.
  /// With one, `store` leaves as they are the centres that no audited step has touched.
  virtual void load(const Points& centres, const double* history) = 0;
  virtual void store(double* centres, double* history) = 0;

  /// Fills the table's values and rows.
  virtual void pack(const Points& points, const double* weights, const Table& table) = 0;
  /// Writes the rows of all the slots, step after step.
  virtual void deal(const Deal& deal, std::uint32_t* order) = 0;

  /// Finds each row's centre, and tallies it. With `at_once` it also adds the rows to the state's sums. Without, they
  /// must be the step's only batch, and last until `update`.
  virtual void assign(const Batch& batch, const Rule& rule, bool at_once) = 0;
  /// Ends a step, and leaves zeros in the tallies and the sums.
  virtual void update(const Rule& rule) = 0;
  virtual void move(const Moves& moves) = 0;
};

/// Of a packed row.
constexpr std::size_t row_bytes(Memory memory, std::size_t d) {
  return memory == Memory::host ? int8::padded_columns(d) : (d + 127) / 128 * 128;
}

}  // namespace kmbench::engine::search

// The state must outlive them. No batch has more than `most_rows`.
namespace kmbench::engine::cpu {
std::unique_ptr<search::Kernels> search_kernels(const search::State& state, int threads);
}
namespace kmbench::engine::gpu {
std::unique_ptr<search::Kernels> search_kernels(ContextState& context, const search::State& state,
                                                std::size_t most_rows, std::string_view strategy);
}
