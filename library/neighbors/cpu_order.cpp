// Sorts the points along a space-filling curve. Where many share a cell, as in a clump or beside a far outlier, they
// are sorted again on a grid over their own box, so that no distribution leaves a large group in no order.
#include <hwy/contrib/sort/vqsort.h>

#include <array>
#include <span>
#include <utility>
#include <vector>

#include "library/core/hilbert.hpp"
#include "library/core/slices.hpp"
#include "library/neighbors/cpu.hpp"

namespace kmbench::engine::cpu {
namespace {

constexpr unsigned key_bits = 30;
constexpr unsigned bucket_bits = 9;
constexpr std::size_t buckets = std::size_t{1} << bucket_bits;
constexpr std::size_t crowd = 24;
/// Each level gains at least three bits, of the 873 between 1e100 and the least gap that tells.
constexpr int deepest = 300;

using Corner = std::array<double, CellGrid::most_axes>;

/// The key in the high half, and the index in the low.
[[gnu::flatten]] inline std::uint64_t entry_for(const Points& points, const CellGrid& grid, std::uint32_t i) {
  const std::uint32_t cell = points.visit([&](const auto* x) {
    return points.d == 3 ? grid.key<3>(x + std::size_t{i} * 3) : grid.key<0>(x + i * points.d);
  });
  return std::uint64_t{hilbert_key(cell, grid)} << 32 | i;
}

/// Returns false if no finer grid could tell the points apart.
bool give_own_keys(const Points& points, std::span<std::uint64_t> run) {
  Corner low{};
  Corner high{};
  double extent = 0;
  for (std::size_t c = 0; c < std::min(points.d, low.size()); ++c) {
    low.at(c) = high.at(c) = points.at(static_cast<std::uint32_t>(run.front()), c);
    for (const std::uint64_t entry : run) {
      const double value = points.at(static_cast<std::uint32_t>(entry), c);
      low.at(c) = std::min(low.at(c), value);
      high.at(c) = std::max(high.at(c), value);
    }
    extent = std::max(extent, high.at(c) - low.at(c));
  }
  if (extent < least_telling_gap) return false;
  const CellGrid grid(low.data(), high.data(), points.d, key_bits);
  for (std::uint64_t& entry : run) entry = entry_for(points, grid, static_cast<std::uint32_t>(entry));
  return true;
}

void sort_and_refine(const Points& points, std::span<std::uint64_t> entries, const hwy::Sorter& sorter, int depth) {
  sorter(entries.data(), entries.size(), hwy::SortAscending());
  for (std::size_t first = 0; first + crowd < entries.size() && depth < deepest;) {
    std::size_t last = first + 1;
    if (entries[first] >> 32 == entries[first + crowd] >> 32) {
      while (last < entries.size() && entries[last] >> 32 == entries[first] >> 32) ++last;
      const std::span<std::uint64_t> run = entries.subspan(first, last - first);
      if (give_own_keys(points, run)) sort_and_refine(points, run, sorter, depth + 1);
    }
    first = last;
  }
}

}  // namespace

Scratch<std::uint64_t> spatial_order(const Points& points, std::span<const ColumnRange> columns, int threads) {
  const CellGrid grid = CellGrid::over(columns, key_bits);
  auto entries = scratch<std::uint64_t>(points.n);
  const bool small = points.n < 16 * buckets;
  const auto bucket_of = [&](std::uint64_t entry) { return entry >> (32 + grid.key_bits() - bucket_bits); };
  const Team team(small ? 1 : threads);
  std::vector<std::array<std::uint32_t, buckets>> places(team.parts);
  for_slices(team, points.n, [&](std::size_t part, std::size_t first, std::size_t last) {
    const CellGrid own_grid = grid;
    const Points own_points = points;
    for (std::size_t i = first; i < last; ++i)
      entries[i] = entry_for(own_points, own_grid, static_cast<std::uint32_t>(i));
    for (std::size_t i = first; i < last; ++i) ++places[part][bucket_of(entries[i])];
  });
  if (small) {
    sort_and_refine(points, {entries.get(), points.n}, hwy::Sorter(), 0);
    return entries;
  }

  // One counting pass on the leading bits gives the threads buckets to sort alone.
  std::uint32_t total = 0;
  for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
    for (auto& counts : places) total += std::exchange(counts[bucket], total);
  }
  auto order = scratch<std::uint64_t>(points.n);
  for_slices(team, points.n, [&](std::size_t part, std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) order[places[part][bucket_of(entries[i])]++] = entries[i];
  });
  const std::vector<hwy::Sorter> sorters(team.parts);
  for_pieces(team, buckets, [&](std::size_t part, std::size_t bucket) {
    sort_and_refine(points, {&order[bucket > 0 ? places.back()[bucket - 1] : 0], &order[places.back()[bucket]]},
                    sorters[part], 0);
  });
  return order;
}

}  // namespace kmbench::engine::cpu
