// Nearest neighbours: the choice of an index, and its searches.
#pragma once

#include <memory>
#include <string_view>

#include "library/core/prepared.hpp"
#include "library/kmeans/row_kernels.hpp"
#include "library/neighbors/index.hpp"

namespace kmbench::engine {

/// Room for an answer in a backend's memory. The CPU writes straight to the caller's.
class DeviceOutput {
 public:
  DeviceOutput(ContextState& context, int threads, const NearestAnswer& host);

  [[nodiscard]] std::uint32_t* neighbours() const;
  [[nodiscard]] double* distances() const;
  /// Brings the answer to the caller's memory.
  void fetch() const;

 private:
  std::unique_ptr<RowKernels> kernels_;  ///< null on the CPU
  NearestAnswer host_;
  Buffer neighbours_;
  Buffer distances_;
};

/// An index over prepared points, which must outlive it. The caller must hold the context's lock while it constructs,
/// uses or destroys this. Of its input it checks only that no row is all zeros, where that matters.
class Neighbours : Immovable {
 public:
  /// Throws Declined if `forced` names no strategy that applies.
  Neighbours(ContextState& context, Prepared& data, Metric metric, std::string_view forced, int threads);

  /// With no queries, the points are. Returns when the backend is idle.
  void search(Prepared* queries, std::size_t k, const DeviceOutput& answer) const;

  [[nodiscard]] const char* strategy() const { return strategy_; }

 private:
  ContextState& context_;
  Metric metric_;
  int threads_;
  Points points_;
  std::unique_ptr<Index> index_;
  const char* strategy_ = nullptr;
};

Needs nearest_needs(Backend backend, const Shape& shape);

}  // namespace kmbench::engine
