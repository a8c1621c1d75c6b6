// Each backend has a table of indexes. The choice, the memory estimate and `check` all read it.
#pragma once

#include <cmath>
#include <memory>
#include <span>

#include "kmbench/shape.hpp"
#include "library/core/context.hpp"
#include "library/core/exact_sum.hpp"
#include "library/distance/int8.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench::engine {

/// A point that may be among a query's nearest. The contract's order is that of `<`.
struct alignas(16) Neighbour {
  double squared;
  std::uint32_t index;

  KMBENCH_HOST_DEVICE static Neighbour none() { return {INFINITY, 0xffffffff}; }
  KMBENCH_HOST_DEVICE bool operator<(const Neighbour& other) const {
    return squared < other.squared || (squared == other.squared && index < other.index);
  }
};

/// One search. Its arrays are in the backend's memory, and for the cosine metric its rows are at unit length.
struct SearchRequest {
  Points queries;
  bool is_own = false;  ///< the queries are the index's points, and none is its own neighbour
  std::size_t k = 1;
  Metric metric = Metric::euclidean;
  std::uint32_t* neighbours = nullptr;
  double* distances = nullptr;
  /// Points beyond this are not wanted. An index may end a query's list before them, with an infinite distance.
  double most_squared = INFINITY;

  /// The paper's request, which has kernels of its own.
  [[nodiscard]] bool is_plain() const { return is_own && k == 1 && metric == Metric::euclidean; }

  KMBENCH_HOST_DEVICE void write(std::size_t query, std::size_t rank, const Neighbour& found) const {
    neighbours[query * k + rank] = found.index;
    distances[query * k + rank] = reported(found.squared);
  }

  [[nodiscard]] KMBENCH_HOST_DEVICE double reported(double squared) const {
    if (metric == Metric::euclidean) return sqrt(squared);
    return metric == Metric::cosine ? fmin(squared / 2, 2.0) : squared;
  }
};

class Index : Immovable {
 public:
  virtual ~Index() = default;

  /// Returns when the backend is idle.
  virtual void search(const SearchRequest& request) const = 0;
};

/// What an index is built from. The points are in the backend's memory, and outlive the index.
struct IndexInput {
  ContextState& context;
  Points points;
  std::span<const ColumnRange> columns;
  int threads;
  bool must_take;  ///< it is forced, or applies surely
};

struct IndexStrategy {
  const char* name;
  Applies (*applies)(const Shape&);
  /// The backend's memory, beyond the points, the queries and the answer.
  std::size_t (*bytes)(const Shape&);
  /// Null if the values suit a later strategy better.
  std::unique_ptr<Index> (*build)(const IndexInput&);
};

namespace cpu {
std::span<const IndexStrategy> index_table();
}
namespace gpu {
std::span<const IndexStrategy> index_table();
}

/// How much a tree prunes depends on the dimension that the points really fill, so in between it is built and tried.
inline Applies tree_applies(const Shape& shape) {
  if (shape.d <= 4 || shape.d > int8::most_columns) return Applies::surely;
  return shape.d <= 64 && shape.n >= 1024 ? Applies::perhaps : Applies::if_forced;
}

inline Applies int8_applies(const Shape& shape) {
  return shape.d <= int8::most_columns ? Applies::surely : Applies::never;
}

/// That trial: so many of the tree's own points each look for so many neighbours.
inline constexpr unsigned trial_queries = 32;
inline constexpr unsigned trial_neighbours = 8;

/// Below this every difference squares to zero, so points tie and their order is by index.
inline constexpr double least_telling_gap = 0x1p-540;

}  // namespace kmbench::engine
