// What a search by inner product asks of a backend. The points are in the backend's memory.
#pragma once

#include <cstdint>

#include "library/core/prepared.hpp"
#include "library/kmeans/row_kernels.hpp"

namespace kmbench::engine {

/// Some rows for each of some queries.
struct Pairs {
  const double* queries;
  std::size_t count;          ///< of the queries
  const std::uint32_t* rows;  ///< [query][each]; null for the first rows
  std::size_t each;
};

/// The contract's product of each pair. The pairs are in host memory here.
std::vector<double> products_of(ContextState& context, const Points& points, const Pairs& pairs, int threads);

/// A copy of some rows with one more column, which is given in host memory.
class LengthenedRows : Immovable {
 public:
  /// The type is float32 or float64.
  LengthenedRows(ContextState& context, const Points& points, std::span<const double> column, Element type,
                 int threads);

  [[nodiscard]] Prepared& data() const { return *data_; }

 private:
  Buffer memory_;
  std::unique_ptr<Prepared> data_;
};

namespace gpu {

// These queue the same work, on arrays in device memory.
void queue_products(ContextState& context, const Points& points, const Pairs& pairs, double* products);
void queue_lengthening(ContextState& context, const Points& points, const double* column, void* to, Element type);

}  // namespace gpu
}  // namespace kmbench::engine
