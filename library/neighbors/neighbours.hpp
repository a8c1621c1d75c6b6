// Every kind of search over one table: with any metric, a mask or a radius.
#pragma once

#include "kmbench/engine.hpp"
#include "library/neighbors/inner_product.hpp"
#include "library/neighbors/search.hpp"

namespace kmbench::engine {

/// The points must outlive it, and the caller must hold the context's lock, as for a DistanceIndex.
class Neighbours : Immovable {
 public:
  Neighbours(ContextState& context, Prepared& data, const IndexOptions& options, int threads);

  /// With no queries, the points are. They return when the backend is idle, and throw InputError.
  void search(Prepared* queries, std::size_t k, DeviceOutput& answer) const;
  [[nodiscard]] RadiusResult search_within(const Prepared* queries, double radius) const;

  [[nodiscard]] const char* strategy() const {
    return by_product_ ? by_product_->strategy() : by_distance_->strategy();
  }

 private:
  void search_on_host(Prepared& queries, std::size_t k, const NearestAnswer& answer) const;
  void renumber(std::span<std::uint32_t> neighbours) const;

  Prepared& data_;
  std::size_t allowed_count_;
  std::optional<RowSubset> allowed_;  ///< if the mask leaves any out
  std::optional<DistanceIndex> by_distance_;
  std::optional<ProductIndex> by_product_;
};

}  // namespace kmbench::engine
