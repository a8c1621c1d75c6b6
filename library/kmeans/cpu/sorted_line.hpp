// Sorted values, which total any interval by binary searches. Every thread sorts a run of its own, and the runs
// are never merged: searching them all costs less.
#pragma once

#include <hwy/contrib/sort/vqsort.h>

#include <array>
#include <span>
#include <utility>
#include <vector>

#include "library/core/scratch.hpp"
#include "library/core/slices.hpp"
#include "library/kmeans/intervals.hpp"

namespace kmbench::engine::cpu {

template <class T>
class SortedLine {
 public:
  SortedLine(Scratch<T> values, std::size_t n, SumLayout layout, const Job& job)
      : layout_(std::move(layout)), values_(std::move(values)) {
    const Team team(job.threads, n, std::max<std::size_t>(8192, 1024 * job.k));
    // A sort cannot be cancelled, so a long slice is several runs.
    const std::size_t count = team.parts * (n / team.parts / longest_run + 1);
    sums_.resize(count);
    runs_.resize(count);
    for_pieces(team, count, [&](std::size_t /*thread*/, std::size_t part) {
      const std::size_t first = n * part / count;
      const std::size_t last = n * (part + 1) / count;
      hwy::Sorter()(&values_[first], last - first, hwy::SortAscending());
      runs_[part] = {.values = &values_[first], .n = last - first, .row = SortedRun<T>::checkpoints(last - first)};
      sums_[part] = checkpoint_sums(runs_[part]);
      runs_[part].sums = sums_[part].get();
    });
  }

  /// Adds the points in [from, to) to a cluster's sums.
  void add_between(double from, double to, std::int64_t* sums) const {
    for (const SortedRun<T>& run : runs_) {
      const std::size_t count = run.add_between(from, to, layout_.anchors.data(), layout_.format.count, sums);
      sums[layout_.mass_at()] += static_cast<std::int64_t>(count);
    }
  }

  [[nodiscard]] std::span<const SortedRun<T>> runs() const { return runs_; }

 private:
  static constexpr std::size_t longest_run = std::size_t{1} << 25;

  [[nodiscard]] Scratch<std::uint64_t> checkpoint_sums(const SortedRun<T>& run) const {
    const auto count = static_cast<std::size_t>(layout_.format.count);
    auto sums = scratch<std::uint64_t>(count * run.row);
    for (std::size_t limb = 0; limb < count; ++limb) sums[limb * run.row] = 0;
    for (std::size_t at = 1; at < run.row; ++at) {
      std::array<double, SortedRun<T>::stride> rest{};
      std::copy_n(run.values + (at - 1) * rest.size(), rest.size(), rest.begin());
      for (std::size_t limb = count; limb-- > 0;) {
        std::uint64_t total = sums[limb * run.row + at - 1];
        for (double& value : rest) total += static_cast<std::uint64_t>(take_limb(value, layout_.anchors[limb]));
        sums[limb * run.row + at] = total;
      }
    }
    return sums;
  }

  SumLayout layout_;
  Scratch<T> values_;
  std::vector<Scratch<std::uint64_t>> sums_;
  std::vector<SortedRun<T>> runs_;
};

}  // namespace kmbench::engine::cpu
