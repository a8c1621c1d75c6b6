// What a backend does to rows outside the strategies. Seeding, relocation, the tolerance and chunked rounds are written
// once on top of this, and every backend returns the same bits.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "library/core/context.hpp"
#include "library/core/exact_sum.hpp"

namespace kmbench::engine {

/// Some of a backend's memory.
using Buffer = std::shared_ptr<void>;
using SharedInput = std::shared_ptr<const void>;

/// How a distance's squares are added.
enum class Adding : std::uint8_t {
  in_order,  ///< as the contract has it
  /// Column c goes to sum c % 32. Sum l then takes in sum l + 16, l + 8, and so on. That suits vectors and warps.
  interleaved,
};
inline constexpr unsigned interleaved_sums = 32;

struct Nearer {
  std::uint32_t row;
  std::uint32_t candidate;
  double distance;  ///< squared and interleaved
};

/// Compares a table with some of its own rows, by the int8 scorer.
class RadiusSearch : Immovable {
 public:
  virtual ~RadiusSearch() = default;

  /// Each pair of a row and a place in `candidates` whose squared distance is below the row's limit, in any order.
  virtual std::vector<Nearer> find(std::span<const std::uint32_t> candidates, std::span<const double> limits) = 0;
};

/// Spans are in host memory. Pointers, points and labels are in the backend's, unless they are called `host`.
class RowKernels : Immovable {
 public:
  virtual ~RowKernels() = default;

  virtual Buffer allocate(std::size_t bytes) = 0;
  virtual Buffer zeros(std::size_t bytes) = 0;
  /// A copy on a GPU. The CPU reads the bytes where they lie.
  virtual SharedInput share(const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* from, std::size_t bytes) = 0;
  virtual void gather(const Points& points, std::span<const std::size_t> rows, void* to) = 0;

  virtual std::vector<ColumnRange> scan(const Points& points) = 0;
  virtual void widen(const Points& points, float* to) = 0;
  /// Writes rows of `unit_type`. Returns the first row of zeros, or n.
  virtual std::size_t scale_rows(const Points& points, void* to) = 0;

  /// Each point's squared distance from its centre.
  virtual void measure(const Points& points, const double* centres, const Labels& labels, Adding adding,
                       std::span<double> distances) = 0;
  /// Adds each point to its cluster's sums, of which there are k. `weights` is null unless the layout is weighted.
  virtual void add_to_sums(const Points& points, const double* weights, const Labels& labels, std::size_t k,
                           const SumLayout& layout, std::uint64_t* sums) = 0;
  /// As `inertia_of_blocks`.
  virtual std::vector<double> inertia(const Points& points, const double* weights, const double* centres, std::size_t k,
                                      const Labels& labels) = 0;
  /// The table must outlive the search, and lie within the ranges.
  virtual std::unique_ptr<RadiusSearch> search_in(const Points& table, std::span<const ColumnRange> columns) = 0;
};

/// Its user holds the context's Lock.
std::unique_ptr<RowKernels> row_kernels(ContextState& context, int threads);

namespace cpu {
std::unique_ptr<RowKernels> row_kernels(int threads);
}
namespace gpu {
std::unique_ptr<RowKernels> row_kernels(ContextState& context, int threads);
}

}  // namespace kmbench::engine
