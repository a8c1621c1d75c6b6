// 1-D, any values: sort once, then each round is two binary searches for each centre. Every thread sorts a run of its
// own, and the runs are never merged: searching them all costs less.
#include <hwy/contrib/sort/vqsort.h>

#include <array>

#include "impls/tuned/cpu/interval_rounds.hpp"
#include "impls/tuned/cpu/scratch.hpp"
#include "impls/tuned/cpu/slices.hpp"
#include "impls/tuned/cpu/strategies.hpp"

namespace kmbench::tuned::cpu {
namespace {

template <class T>
class SortedLine {
 public:
  SortedLine(const T* x, std::size_t n, const ColumnRange& range, int parts)
      : layout_({&range, 1}, n),
        values_(scratch<T>(n)),
        sums_(static_cast<std::size_t>(parts)),
        runs_(static_cast<std::size_t>(parts)) {
    for_slices(parts, n, [&](std::size_t part, std::size_t first, std::size_t last) {
      std::copy(x + first, x + last, &values_[first]);
      hwy::Sorter()(&values_[first], last - first, hwy::SortAscending());
      runs_[part] = {.values = &values_[first], .n = last - first, .row = SortedRun<T>::checkpoints(last - first)};
      sums_[part] = checkpoint_sums(runs_[part]);
      runs_[part].sums = sums_[part].get();
    });
  }

  [[nodiscard]] IntervalTotal between(double from, double to) const {
    std::array<std::int64_t, max_limbs> limbs{};
    std::size_t count = 0;
    for (const SortedRun<T>& run : runs_) {
      count += run.add_between(from, to, layout_.anchors.data(), layout_.format.count, limbs.data());
    }
    return {count, round_limbs(limbs.data(), 1, layout_.format, layout_.bases.front())};
  }

 private:
  [[nodiscard]] Scratch<std::uint64_t> checkpoint_sums(const SortedRun<T>& run) const {
    const auto count = static_cast<std::size_t>(layout_.format.count);
    auto sums = scratch<std::uint64_t>(count * run.row);
    std::array<std::int64_t, max_limbs> limbs{};
    for (std::size_t at = 0; at < run.row; ++at) {
      for (std::size_t limb = 0; limb < count; ++limb)
        sums[limb * run.row + at] = static_cast<std::uint64_t>(limbs[limb]);
      const std::size_t first = at * run.stride;
      run.add_values(first, std::min(run.n, first + run.stride), 1, layout_.anchors.data(), layout_.format.count,
                     limbs.data());
    }
    return sums;
  }

  SumLayout layout_;
  Scratch<T> values_;
  std::vector<Scratch<std::uint64_t>> sums_;
  std::vector<SortedRun<T>> runs_;
};

template <class T>
bool cluster(const T* x, const KMeansJob& job, const ColumnRange& range, KMeansAnswer& answer) {
  const std::size_t n = job.points.n;
  const int parts = team_size(job.threads, n, std::max<std::size_t>(8192, 1024 * job.k()));
  const auto intervals = run_interval_rounds(SortedLine<T>(x, n, range, parts), job, range, answer);
  if (!intervals) return false;
  answer.labels.visit([&](auto* labels) {
    for_slices(team_size(job.threads, n, 8192), n, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
      for (std::size_t i = first; i < last; ++i)
        labels[i] = static_cast<Pointee<decltype(labels)>>(intervals->label_of(x[i]));
    });
  });
  return true;
}

}  // namespace

bool cluster_sorted(const KMeansJob& job, const ColumnRange& range, KMeansAnswer& answer) {
  // Whole-number types always have a grid.
  if (job.points.type == Element::float32)
    return cluster(static_cast<const float*>(job.points.data), job, range, answer);
  return cluster(static_cast<const double*>(job.points.data), job, range, answer);
}

}  // namespace kmbench::tuned::cpu
