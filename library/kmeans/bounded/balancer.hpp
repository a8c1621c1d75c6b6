// The cheapest labels of some points that keep the clusters' sizes within bounds.
#pragma once

#include "library/kmeans/bounded/transport.hpp"
#include "library/kmeans/job.hpp"

namespace kmbench::engine {

/// With up to so many centres, a point lists them all.
inline constexpr std::size_t most_listed_centres = 16;

/// What a balancer works on, all of which must outlive it.
struct Balance {
  const Job& job;  ///< whose centres it reads
  Prepared& points;
  SizeBounds bounds;
  std::span<const std::uint8_t> capped;  ///< as `cheapest_assignment` takes it
  std::vector<double>& prices;
  std::vector<std::uint32_t>& labels;  ///< that meet the bounds, or none yet
};

class Balancer : Immovable {
 public:
  virtual ~Balancer() = default;

  /// Brings the labels and the prices up to date with the centres. It takes more care over the last.
  virtual void balance(bool is_last) = 0;
};

std::unique_ptr<Balancer> make_balancer(const Balance& balance);

}  // namespace kmbench::engine
