#include "library/kmeans/cpu/shared_sums.hpp"

#include <mutex>
#include <numeric>

#include "library/core/simd.hpp"
#include "library/core/slices.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/kmeans/cpu/shared_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "library/kmeans/cpu/move_point-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

/// An entry is twice a row, plus one if it leaves the cluster. The first `count` are applied.
void add_entries(const Points& points, const double* weights, const SumLayout& layout,
                 std::span<const std::uint32_t> entries, std::size_t count, std::uint64_t* sums, double* rest) {
  points.visit([&](const auto* x) HWY_ATTR {
    for (std::size_t at = 0; at < count; ++at) {
      if (at + 2 < entries.size()) prefetch_row(points, entries[at + 2] / 2);
      const bool leaves = entries[at] % 2 != 0;
      move_row(x, weights, entries[at] / 2, layout, leaves ? sums : nullptr, leaves ? nullptr : sums, rest);
    }
  });
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(add_entries);

void SharedSums::apply(std::span<Relabellings> lists) {
  const auto for_each_entry = [&](const auto& take) {
    job_.labels.visit([&](const auto* label) {
      for (const Relabellings& list : lists) {
        for (const auto [row, from] : list) {
          take(label[row], 2 * row);
          if (from != Relabelling::nowhere) take(from, 2 * row + 1);
        }
      }
    });
  };
  std::ranges::fill(starts_, 0);
  for_each_entry([&](std::size_t j, std::uint32_t /*entry*/) { ++starts_[j + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<std::uint32_t> entries(starts_.back());
  for_each_entry([&](std::size_t j, std::uint32_t entry) { entries[starts_[j + 1]++] = entry; });
  for (Relabellings& list : lists) list.clear();
  for (std::size_t j = 0; j < job_.k; ++j) job_.state.touched[j] = starts_[j + 1] > starts_[j] ? 1 : 0;

  // The pieces are even. A cluster that lies in several is totalled apart by each, and added under a lock.
  const std::size_t stride = job_.layout->stride();
  const Team team(job_.threads, entries.size() * job_.points.d, 50'000);
  const std::size_t pieces = 4 * team.parts;
  std::mutex lock;
  for_pieces(team, pieces, [&](std::size_t /*part*/, std::size_t piece) {
    const std::size_t last = entries.size() * (piece + 1) / pieces;
    std::size_t first = entries.size() * piece / pieces;
    std::vector<double> rest(2 * job_.points.d);
    for (auto j = static_cast<std::size_t>(std::ranges::upper_bound(starts_, first) - starts_.begin()) - 1;
         first < last; ++j) {
      const std::size_t end = std::min(last, starts_[j + 1]);
      std::uint64_t* sums = &job_.state.sums[j * stride];
      std::vector<std::uint64_t> apart(first == starts_[j] && end == starts_[j + 1] ? 0 : stride);
      HWY_DYNAMIC_DISPATCH(add_entries)
      (job_.points, job_.weights, *job_.layout, std::span(entries).subspan(first), end - first,
       apart.empty() ? sums : apart.data(), rest.data());
      first = end;
      if (apart.empty()) continue;
      const std::scoped_lock held(lock);
      std::transform(apart.begin(), apart.end(), sums, sums, std::plus());
    }
  });
}

}  // namespace kmbench::engine::cpu
#endif
