// The greatest inner products, from an index by distance.
#pragma once

#include "library/neighbors/product_kernels.hpp"
#include "library/neighbors/search.hpp"

namespace kmbench::engine {

/// The points must outlive it, and the caller must hold the context's lock, as for a DistanceIndex.
class ProductIndex : Immovable {
 public:
  ProductIndex(ContextState& context, Prepared& data, const IndexOptions& options, int threads);

  /// Into host memory.
  void search(const Prepared& queries, std::size_t k, const NearestAnswer& answer) const;

  [[nodiscard]] const char* strategy() const { return index_->strategy(); }

 private:
  struct Request;
  std::vector<std::size_t> search_among_nearest(const Request& request, std::span<const std::size_t> asked,
                                                std::size_t count) const;
  void search_among_all(const Request& request, std::span<const std::size_t> asked) const;

  Points points_;
  double most_squares_ = 0;  ///< the greatest squared length among the index's rows
  std::optional<LengthenedRows> lengthened_;
  std::optional<DistanceIndex> index_;
};

}  // namespace kmbench::engine
