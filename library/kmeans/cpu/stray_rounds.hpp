// The rounds of `sorted` where some points may be strays, as strays.hpp defines them. Every point is sorted.
#pragma once

#include <algorithm>
#include <vector>

#include "library/kmeans/cpu/interval_rounds.hpp"
#include "library/kmeans/cpu/sorted_line.hpp"
#include "library/kmeans/strays.hpp"

namespace kmbench::engine::cpu {

/// Lists the strays that do change their centre. Returns false if over `most` values are in doubt.
template <class T>
bool list_strays(const SortedLine<T>& line, const Intervals& intervals, std::size_t most, std::vector<Stray>& strays) {
  const CutLine cut{intervals.centres.data(), intervals.starts.data(), intervals.centres.size()};
  std::size_t doubtful = 0;
  const auto take = [&](const Stray& stray) {
    if (stray.nearest != stray.lies_in) strays.push_back(stray);
    return ++doubtful <= most;
  };
  strays.clear();
  for (const SortedRun<T>& run : line.runs()) {
    for (std::size_t rank = 0; rank <= cut.k; ++rank) {
      if (!cut.find_strays(run, rank, take)) return false;
    }
  }
  return true;
}

template <class T, class Label>
void label_with_strays(const T* x, const Job& job, const Intervals& intervals, std::vector<Stray>& strays,
                       Label* labels) {
  std::ranges::sort(strays, {}, &Stray::value);
  const std::size_t n = job.points.n;
  for_row_slices(Team(job.threads, n, 8192), n, 1, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) labels[i] = static_cast<Label>(intervals.label_of(x[i]));
    for (std::size_t i = first; i < last && !strays.empty(); ++i) {
      const auto stray = std::ranges::lower_bound(strays, static_cast<double>(x[i]), {}, &Stray::value);
      if (stray != strays.end() && stray->value == x[i])
        labels[i] = static_cast<Label>(intervals.centres[stray->nearest].index);
    }
  });
}

/// Goes on from the centres and the round count in the answer. Returns false if it had to stop early.
template <class T>
bool run_stray_rounds(const T* x, const SumLayout& layout, const Job& job, KMeansAnswer& answer) {
  const std::size_t n = job.points.n;
  Intervals intervals(answer.centres);
  if (!intervals.cut(underflow_gap)) return false;
  auto values = scratch<T>(n);
  for_row_slices(Team(job.threads, n, 0x10000), n, 1, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    std::copy(x + first, x + last, &values[first]);
  });
  const SortedLine<T> line(std::move(values), n, layout, job);
  // A value in doubt is compared with every centre, one at a time. Beyond this many, the general strategy costs less.
  const std::size_t most = 64 + n / 64;
  std::vector<Stray> strays;

  while (!answer.converged) {
    if (!intervals.cut(underflow_gap) || !list_strays(line, intervals, most, strays)) return false;
    if (answer.iterations == job.round_limit()) break;
    const auto total_of = [&](std::size_t rank) {
      LimbTotal change;
      change.count = add_strays(strays.data(), strays.size(), rank, layout.anchors.data(), layout.format.count,
                                change.limbs.data());
      return line.between(intervals.starts[rank], intervals.starts[rank + 1], change);
    };
    if (!finish_round(intervals, job, answer, total_of)) return false;
  }
  answer.labels.visit([&](auto* labels) { label_with_strays(x, job, intervals, strays, labels); });
  return true;
}

}  // namespace kmbench::engine::cpu
