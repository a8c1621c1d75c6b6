// Nearest neighbours: the choice of an index, and its searches.
#pragma once

#include <memory>
#include <string_view>

#include "kmbench/engine.hpp"
#include "library/core/prepared.hpp"
#include "library/kmeans/row_kernels.hpp"
#include "library/neighbors/index.hpp"

namespace kmbench::engine {

/// Throws Declined if the rows are streamed.
void require_resident(const Prepared& data);

/// An answer that the backend or the host makes, and that goes to the caller's arrays. Whichever can writes straight
/// to those.
class DeviceOutput {
 public:
  DeviceOutput(ContextState& context, int threads, const NearestAnswer& callers, Memory memory = Memory::host);

  /// Where the backend writes.
  [[nodiscard]] std::uint32_t* neighbours() const { return made_.neighbours.data(); }
  [[nodiscard]] double* distances() const { return made_.distances.data(); }
  /// Where the host writes, if it makes the answer instead.
  const NearestAnswer& on_host();
  /// Brings the answer to the caller's arrays.
  void fetch() const;

 private:
  void make_room(RowKernels& kernels);

  std::unique_ptr<RowKernels> kernels_;
  NearestAnswer callers_;
  Memory callers_memory_;
  NearestAnswer made_;
  Memory made_memory_ = Memory::host;
  Buffer memory_;
};

/// An index by distance over prepared points, which must outlive it. The caller must hold the context's lock while it
/// constructs, uses or destroys this. Of its input it checks only that no row is all zeros, where that matters.
class DistanceIndex : Immovable {
 public:
  /// It reads no mask. Throws Declined if the options force no strategy that applies.
  DistanceIndex(ContextState& context, Prepared& data, const IndexOptions& options, int threads);

  /// With no queries, the points are. Returns when the backend is idle. `most_squared` is as in a SearchRequest.
  void search(Prepared* queries, std::size_t k, const DeviceOutput& answer, double most_squared = INFINITY) const;
  /// The same, into host memory.
  void search(Prepared& queries, std::size_t k, const NearestAnswer& answer, double most_squared = INFINITY) const;

  [[nodiscard]] ContextState& context() const { return context_; }
  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] std::size_t size() const { return points_.n; }
  [[nodiscard]] Metric metric() const { return metric_; }
  [[nodiscard]] const char* strategy() const { return strategy_; }

 private:
  ContextState& context_;
  Metric metric_;
  int threads_;
  Points points_;
  std::unique_ptr<Index> index_;
  const char* strategy_ = nullptr;
};

/// A copy of some prepared rows, in the backend's memory.
class RowSubset : Immovable {
 public:
  RowSubset(ContextState& context, const Prepared& all, std::vector<std::size_t> rows, int threads);

  [[nodiscard]] Prepared& data() const { return *data_; }
  /// Among all the rows.
  [[nodiscard]] std::size_t row(std::size_t place) const { return rows_[place]; }

  /// Gives a DataError of the call the row's own number.
  template <class Call>
  void use(const Call& call) const try {
    call(*data_);
  } catch (const DataError& error) {
    Fault fault = error.fault();
    fault.row = rows_[fault.row];
    throw DataError(fault);
  }

 private:
  std::vector<std::size_t> rows_;
  Buffer memory_;
  std::unique_ptr<Prepared> data_;
};

/// At most so many neighbours are asked for at once, by those who ask again for more.
inline constexpr std::size_t most_listed_at_once = std::size_t{1} << 21;

Needs nearest_needs(Backend backend, const Shape& shape);

}  // namespace kmbench::engine
