// Seeded k-means cases of few columns, with fill values among the points or with labels of more than 16 bits.
#include <fmt/core.h>

#include "bench/conformance/cases.hpp"
#include "bench/conformance/wide_tables.hpp"
#include "bench/problems/kmeans_task.hpp"
#include "datasets/generate.hpp"

namespace kmbench::bench {
namespace {

/// The first column of every `step`-th row from `first` on takes the values in turn. All else is uniform in 0..1.
struct FillValues {
  std::vector<double> values;
  std::size_t first;
  std::size_t step;
  double spread = 0;  ///< each is raised by up to this share of itself
};

KMeansInput filled_input(const FillValues& fill, const Shape& shape, std::uint64_t seed) {
  const data::Recipe recipe{.n = shape.n, .d = shape.d, .type = shape.type, .seed = seed};
  const data::Table points = data::generate(recipe, 1, [&](Random& random, std::size_t i, const auto& write) {
    const bool filled = i >= fill.first && (i - fill.first) % fill.step == 0;
    const double share = random.uniform();
    write(filled ? fill.values[(i - fill.first) / fill.step % fill.values.size()] * (1 + fill.spread * share) : share);
    for (std::size_t c = 1; c < shape.d; ++c) write(random.uniform());
  });
  return {points, data::doubles_of({points.data, shape.type, shape.k, shape.d})};
}

}  // namespace

std::vector<ConformanceCase> extreme_kmeans_cases() {
  std::vector<ConformanceCase> all;
  const auto add_filled = [&](const FillValues& fill, const Shape& shape, int max_iter) {
    all.push_back(exact_case("fill values", shape, max_iter, all.size() + 1,
                             [=](std::uint64_t seed) { return filled_input(fill, shape, seed); }));
    all.back().large = shape.n > 10'000;
  };
  using enum Element;
  constexpr double netcdf = 9.96921e36;
  add_filled({{netcdf}, 100'000, 200'000}, {200'000, 1, 256, float32, false, 2}, 10);
  for (const int max_iter : {0, 1, 6}) {
    add_filled({{netcdf}, 500, 3}, {2001, 1, 300, float32, false, 2}, max_iter);
    add_filled({{-1e100, 1e20, netcdf, -9999, -1e30}, 40, 50}, {1500, 1, 33, float64, false, 1}, max_iter);
  }
  // In the start, several times over, and among points that several threads sort.
  add_filled({{netcdf, -netcdf}, 0, 3}, {3001, 1, 20, float32, false, 2}, 8);
  add_filled({{1e20, netcdf, -1e30}, 100, 997}, {70'001, 1, 7, float32, false, 3}, 8);
  add_filled({{netcdf}, 1100, 500}, {2500, 1, 1024, float32, false, 2}, 2);
  // Only just so far that some of the centres tie.
  add_filled({{1e12, -1e13, 1e14, -1e15, 1e16}, 70, 40, 1}, {2000, 1, 64, float64, false, 2}, 0);
  add_filled({{1e12, -1e13, 1e14, -1e15, 1e16}, 70, 40, 1}, {2000, 1, 64, float64, false, 2}, 6);
  // Too many distinct ones to assign singly.
  add_filled({{1e30}, 16, 2, 1}, {2000, 1, 16, float32, false, 2}, 5);
  for (const std::size_t d : {2, 4, 16}) add_filled({{netcdf}, 1000, 5000}, {2100, d, 17, float32, false, 2}, 3);

  for (const Shape& shape : {Shape{2049, 1, 65'537, float32, false, 2}, Shape{2049, 1, 70'001, uint16, false, 2},
                             Shape{2049, 2, 65'537, float32, false, 2}, Shape{2049, 3, 70'001, uint8, false, 2},
                             Shape{1025, 4, 131'073, float64, false, 2}}) {
    all.push_back(exact_case("many centres", shape, 0, all.size() + 1,
                             [=](std::uint64_t seed) { return wide_input(WideKind::noise, shape, seed); }));
  }
  return all;
}

}  // namespace kmbench::bench
