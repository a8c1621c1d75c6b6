// The rounds of the 1-D strategies, over any line that can total an interval.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "library/kmeans/intervals.hpp"
#include "library/kmeans/job.hpp"

namespace kmbench::engine::cpu {

/// The centres in order, and where each one's interval starts. `starts` ends with infinity.
struct Intervals {
  std::vector<RankedCentre> centres;
  std::vector<double> starts;

  explicit Intervals(std::span<const double> values) : centres(values.size()), starts(values.size() + 1, HUGE_VAL) {
    for (std::uint32_t j = 0; j < values.size(); ++j) centres[j] = {values[j], j};
  }

  /// Returns false if the clusters may not be intervals.
  bool cut(double gap) {
    if (!std::is_sorted(centres.begin(), centres.end())) std::sort(centres.begin(), centres.end());
    for (std::size_t rank = centres.size(); rank-- > 0;) {
      const bool repeats = rank > 0 && centres[rank].value == centres[rank - 1].value;
      starts[rank] = repeats ? starts[rank + 1] : interval_start(centres.data(), centres.size(), rank, gap);
      if (std::isnan(starts[rank])) return false;
    }
    return true;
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

/// Moves each centre to the mean of `total_of(rank)`, and counts the round. A line cannot say which point is farthest,
/// so if a cluster is to be relocated it does nothing, and returns false.
template <class Total>
bool finish_round(Intervals& intervals, const Job& job, KMeansAnswer& answer, const Total& total_of) {
  const std::size_t k = intervals.centres.size();
  for (std::size_t rank = 0; job.empty == EmptyClusters::relocate && rank < k; ++rank) {
    if (total_of(rank).count == 0) return false;
  }
  std::vector<double> moves(job.least_movement >= 0 ? k : 0);
  bool moved = false;
  for (std::size_t rank = 0; rank < k; ++rank) {
    const IntervalTotal total = total_of(rank);
    RankedCentre& centre = intervals.centres[rank];
    moved |= move_to_mean(centre.value, total.sum, total.count, job.integer_centroids);
    const double step = centre.value - std::exchange(answer.centres[centre.index], centre.value);
    if (!moves.empty()) moves[centre.index] = step * step;
  }
  answer.converged = !moved;
  job.note_moves(moves, ++answer.iterations);
  job.report(answer.iterations);
  return true;
}

/// Runs rounds on the answer's centres, for as long as `may_total` accepts their intervals. Returns the final
/// intervals, or nothing if it had to stop early.
template <class Line, class Check = bool (*)(const Intervals&)>
std::optional<Intervals> run_interval_rounds(
    const Line& line, const Job& job, KMeansAnswer& answer, Check may_total = [](const Intervals&) { return true; }) {
  const double gap = least_gap(job.columns.front(), job.start);
  Intervals intervals(answer.centres);

  while (!answer.converged) {
    if (!intervals.cut(gap)) return std::nullopt;
    if (answer.iterations == job.round_limit()) break;
    const auto total_of = [&](std::size_t rank) {
      return line.between(intervals.starts[rank], intervals.starts[rank + 1]);
    };
    if (!may_total(intervals) || !finish_round(intervals, job, answer, total_of)) return std::nullopt;
  }
  return intervals;
}

}  // namespace kmbench::engine::cpu
