// `cells`, for two to four columns. The points are sorted by their cell in a grid, along a space-filling curve, so that
// near ones lie together. The rounds of boxes.hpp then skip each box of points in which only one centre can win. At the
// end the labels go back to the points' own order.
//
// Each stretch of points is sorted alone, so that its random writes stay in the cache. A job of few rounds and centres
// is not sorted at all.
//
// Unlike `filtered`, this does not clamp far values. One such as 1e37 makes the other points' float32 scores underflow,
// so they are all rechecked in float64 and the fit is far slower.
#include <array>
#include <bit>
#include <utility>

#include "library/core/hilbert.hpp"
#include "library/core/native_types.hpp"
#include "library/core/simd.hpp"
#include "library/core/slices.hpp"
#include "library/distance/filter.hpp"
#include "library/kmeans/cpu/boxes.hpp"
#include "library/kmeans/cpu/strategies.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/kmeans/cpu/cells.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

template <unsigned D, class T>
void write_keys(const T* HWY_RESTRICT x, std::size_t n, const CellGrid grid, std::uint32_t* HWY_RESTRICT keys) {
  for (std::size_t i = 0; i < n; ++i) keys[i] = grid.key<D, Converter<T>>(x + i * D);
}

/// A counting sort, with the cells in the order of `path`. `places` ends with where each point went.
template <unsigned D, class T>
void sort_stretch(const T* HWY_RESTRICT x, std::size_t n, const CellGrid& grid, const std::uint32_t* path,
                  std::span<std::uint32_t> counts, std::uint32_t* HWY_RESTRICT places,
                  Converter<T>* HWY_RESTRICT rows) {
  constexpr std::size_t block = 1024;
  constexpr std::size_t ahead = 24;
  std::ranges::fill(counts, 0);
  for (std::size_t first = 0; first < n; first += block) {
    const std::size_t last = std::min(n, first + block);
    write_keys<D>(x + first * D, last - first, grid, places + first);
    for (std::size_t i = first; i < last; ++i) ++counts[places[i]];
  }
  std::uint32_t total = 0;
  for (const std::uint32_t cell : std::span(path, counts.size())) total += std::exchange(counts[cell], total);
  for (std::size_t first = 0; first < n; first += block) {
    const std::size_t last = std::min(n, first + block);
    for (std::size_t i = first; i < last; ++i) places[i] = counts[places[i]]++;
    for (std::size_t i = first; i < last; ++i) {
      __builtin_prefetch(rows + std::size_t{places[std::min(i + ahead, last - 1)]} * D, 1);
      for (unsigned c = 0; c < D; ++c) rows[std::size_t{places[i]} * D + c] = x[i * D + c];
    }
  }
}

void sort_points(const Points& points, std::size_t first, std::size_t last, const CellGrid& grid,
                 const std::uint32_t* path, std::span<std::uint32_t> counts, std::uint32_t* places, const Rows& rows) {
  visit_native(points, [&](const auto* x) HWY_ATTR {
    using T = Pointee<decltype(x)>;
    const std::array by_width{sort_stretch<2, T>, sort_stretch<3, T>, sort_stretch<4, T>};
    by_width.at(points.d - 2)(x + first * points.d, last - first, grid, path, counts, places + first,
                              rows.as<Converter<T>>() + first * points.d);
  });
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(sort_points);

namespace {

constexpr std::size_t longest_stretch = std::size_t{1} << 20;
constexpr std::size_t shortest_stretch = std::size_t{1} << 15;

/// Sorting a point costs about as much as scoring it against a hundred centres. Leaving it unsorted costs k scores for
/// each assignment, and the visit itself about sixteen more.
bool worth_sorting(const Job& job) {
  return job.points.n >= 2048 && (static_cast<std::size_t>(job.rules.max_iter) + 1) * (job.k + 16) >= 100;
}

/// Over the bulk of a sample, so that a few far points do not put all the others in one cell.
CellGrid grid_over(const Points& points, unsigned key_bits) {
  std::array<double, 4> low{};
  std::array<double, 4> high{};
  std::vector<double> sample(512);
  for (std::size_t c = 0; c < points.d; ++c) {
    for (std::size_t s = 0; s < sample.size(); ++s) sample[s] = points.at(points.n * s / sample.size(), c);
    std::ranges::nth_element(sample, sample.begin() + 2);
    low.at(c) = sample[2];
    std::ranges::nth_element(sample, sample.end() - 3);
    high.at(c) = sample[sample.size() - 3];
  }
  return {low.data(), high.data(), points.d, key_bits};
}

/// Completes labels that hold their low 16 bits. Point i is in row `row_of(i)`.
template <class RowOf>
void add_high_labels(const Rows& rows, std::size_t first, std::size_t last, const Labels& labels, const RowOf& row_of) {
  if (!rows.high_labels) return;
  for (std::size_t i = first; i < last; ++i)
    labels.set(i, labels.at(i) | std::size_t{rows.high_labels[row_of(i)]} << 16);
}

Rows rows_for(const Job& job) {
  Rows rows(job.points.n, job.points, job.k);
  if (job.weights != nullptr) rows.weights = scratch<double>(rows.n);
  return rows;
}

std::unique_ptr<Assigner> unsorted_assigner(const Job& job) {
  const Points& points = job.points;
  Rows copy = rows_for(job);
  if (copy.weights) std::copy_n(job.weights, points.n, copy.weights.get());
  const Team team(job.threads, points.n, 16384);
  for_slices(team, points.n, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    visit_native(points, [&](const auto* x) {
      std::copy(x + first * points.d, x + last * points.d,
                copy.as<Converter<Pointee<decltype(x)>>>() + first * points.d);
    });
  });
  return box_assigner(job, std::move(copy), [&job, team](const Rows& rows) {
    for_slices(team, rows.n, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
      job.labels.visit([&](auto* labels) { std::copy(&rows.labels[first], &rows.labels[last], labels + first); });
      add_high_labels(rows, first, last, job.labels, [](std::size_t i) { return i; });
    });
  });
}

std::unique_ptr<Assigner> assigner_in_cells(const Job& job) {
  const Points& points = job.points;
  const Team team(job.threads, points.n, shortest_stretch);
  const std::size_t parts = team.parts;
  const std::size_t stretches = (points.n + parts * longest_stretch - 1) / (parts * longest_stretch) * parts;
  // About eight points to a cell, for as long as the counts stay in the cache.
  const CellGrid grid =
      grid_over(points, std::min(static_cast<unsigned>(std::bit_width(points.n / stretches * 3 / 2)) - 3, 17U));
  const std::size_t cells = std::size_t{1} << grid.key_bits();
  const auto counts = scratch<std::uint32_t>(parts * cells);
  const auto path = scratch<std::uint32_t>(cells);
  for_slices(team, cells, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    for (auto cell = static_cast<std::uint32_t>(first); cell < last; ++cell) path[hilbert_key(cell, grid)] = cell;
  });
  const std::shared_ptr<std::uint32_t> places(scratch<std::uint32_t>(points.n).release(), Free());
  Rows sorted = rows_for(job);
  const auto for_stretches = [team, stretches, n = points.n](const auto& body) {
    for_slices(team, stretches, [&](std::size_t part, std::size_t first, std::size_t last) {
      for (std::size_t s = first; s < last; ++s) {
        check_stop();
        body(part, n * s / stretches, n * (s + 1) / stretches);
      }
    });
  };
  for_stretches([&](std::size_t part, std::size_t first, std::size_t last) {
    HWY_DYNAMIC_DISPATCH(sort_points)(points, first, last, grid, path.get(), {&counts[part * cells], cells},
                                      places.get(), sorted);
    for (std::size_t i = first; sorted.weights && i < last; ++i)
      sorted.weights[first + places.get()[i]] = job.weights[i];
  });
  return box_assigner(job, std::move(sorted), [&job, for_stretches, places](const Rows& rows) {
    for_stretches([&](std::size_t /*part*/, std::size_t first, std::size_t last) {
      const std::uint32_t* HWY_RESTRICT from = places.get();
      job.labels.visit([&](auto* all) {
        auto* HWY_RESTRICT labels = all;
        const std::uint16_t* HWY_RESTRICT own = &rows.labels[first];
        for (std::size_t i = first, end = last; i < end; ++i)
          labels[i] = static_cast<Pointee<decltype(all)>>(own[from[i]]);
      });
      add_high_labels(rows, first, last, job.labels, [&](std::size_t i) { return first + from[i]; });
    });
  });
}

}  // namespace

std::unique_ptr<Assigner> cells_assigner(const Job& job) {
  return worth_sorting(job) ? assigner_in_cells(job) : unsorted_assigner(job);
}

}  // namespace kmbench::engine::cpu
#endif
