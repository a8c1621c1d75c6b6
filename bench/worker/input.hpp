#pragma once

#include <span>
#include <vector>

#include "bench/worker/protocol.hpp"
#include "datasets/table.hpp"

namespace kmbench::bench {

/// A request's points and weights, in ordinary memory whose pages have been touched, which a mapped file is not.
class RunInput {
 public:
  /// With the first run's shift.
  explicit RunInput(const Request& request);

  /// Rewrites both in place.
  void shift_to(std::size_t shift);

  [[nodiscard]] const Points& points() const { return points_; }
  [[nodiscard]] std::span<const double> weights() const { return weights_; }

 private:
  void fill();

  int threads_;
  std::size_t shift_;
  data::Table source_;
  void* memory_ = nullptr;  ///< of `points_`
  data::Table points_;
  std::vector<double> source_weights_;
  std::vector<double> weights_;
};

/// In ordinary memory too. It has no rows if the request has no queries.
data::Table queries_in(const Request& request);

}  // namespace kmbench::bench
