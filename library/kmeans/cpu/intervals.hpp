#pragma once

#include <algorithm>
#include <vector>

#include "library/kmeans/intervals.hpp"

namespace kmbench::engine::cpu {

/// The centres in order, and where each one's interval starts. `starts` ends with infinity.
struct Intervals {
  std::vector<RankedCentre> centres;
  std::vector<double> starts;

  explicit Intervals(std::size_t k) : centres(k), starts(k + 1, HUGE_VAL) {
    for (std::uint32_t j = 0; j < k; ++j) centres[j].index = j;
  }

  /// For centres with these values. Returns false if the clusters may not be intervals.
  bool cut(const double* values, double gap) {
    for (RankedCentre& centre : centres) centre.value = values[centre.index];
    if (!std::is_sorted(centres.begin(), centres.end())) std::sort(centres.begin(), centres.end());
    for (std::size_t rank = centres.size(); rank-- > 0;) {
      const bool repeats = rank > 0 && centres[rank].value == centres[rank - 1].value;
      starts[rank] = repeats ? starts[rank + 1] : interval_start(centres.data(), centres.size(), rank, gap);
      if (std::isnan(starts[rank])) return false;
    }
    return true;
  }

  [[nodiscard]] std::span<const double> boundaries() const { return std::span(starts).subspan(1, centres.size() - 1); }

  /// The driver's sums for the interval of that rank.
  [[nodiscard]] std::int64_t* sums_of(const Job& job, std::size_t rank) const {
    return reinterpret_cast<std::int64_t*>(job.state.sums) + centres[rank].index * job.state.shape.stride();
  }

  [[nodiscard]] std::uint32_t label_of(double x) const {
    return centres[interval_of(x, starts.data(), centres.size())].index;
  }

  /// Writes each interval's label from the place of its start up to that of the next.
  template <class Label, class Place>
  void fill_table(Label* table, const Place& place_of) const {
    for (std::size_t rank = 0; rank < centres.size(); ++rank) {
      std::fill(table + place_of(starts[rank]), table + place_of(starts[rank + 1]),
                static_cast<Label>(centres[rank].index));
    }
  }
};

}  // namespace kmbench::engine::cpu
