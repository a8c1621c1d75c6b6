// Generated tables.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "datasets/recipe.hpp"
#include "library/core/random.hpp"

namespace kmbench::data {

/// A value as a table holds it: a whole-number type takes the nearest that it has.
template <class T>
T stored(double value) {
  const double top = std::numeric_limits<T>::max();
  return static_cast<T>(std::is_integral_v<T> ? std::clamp(value + 0.5, 0.0, top) : std::clamp(value, -top, top));
}

/// Calls `row(random, i, write)` for each row, which calls `write(value)` once for each column.
template <class Row>
Table generate(const Recipe& recipe, int threads, const Row& row) {
  return make_table(recipe.type, recipe.n, recipe.d, [&](auto* x) {
#pragma omp parallel for num_threads(threads)
    for (std::size_t i = 0; i < recipe.n; ++i) {
      Random random(recipe.seed, i + 1);
      auto* next = x + i * recipe.d;
      row(random, i,
          [&](double value) { *next++ = stored<Pointee<decltype(x)>>(recipe.whole ? std::round(value) : value); });
    }
  });
}

/// A copy in another type, with each value as `stored` makes it. Throws InputError if there is no room for it.
Table converted(const Points& points, Element type, int threads);

Table uniform(const Recipe& recipe, int threads);

/// Standard normal noise, which has no clusters to find.
Table normal_noise(const Recipe& recipe, int threads);

/// Like TF-IDF: rows of unit length that are mostly zeros. Each has some 60 words, common ones and those of its topic.
Table documents(const Recipe& recipe, int threads);

/// Gaussian blobs with uniform centres. Their deviation is 30/255 of the centres' range.
Table blobs(const Recipe& recipe, int threads);

/// Blobs a million away from the origin.
Table offset_blobs(const Recipe& recipe, int threads);
/// Uniform, but for a first column that rises with the row.
Table sorted_rows(const Recipe& recipe, int threads);
/// Uniform rows, each of which occurs about 64 times.
Table duplicates(const Recipe& recipe, int threads);
/// A hundred Gaussian clumps whose widths run from 2^-4 to 2^-13 of the range, and 1% uniform points between them.
Table clumps(const Recipe& recipe, int threads);
/// Uniform along the diagonal.
Table diagonal(const Recipe& recipe, int threads);
/// Uniform, but for one point a billion times as far away as the others are apart.
Table with_outlier(const Recipe& recipe, int threads);
/// Uniform, but for one value of 9.96921e36, which netCDF writes for a missing one.
Table with_fill_value(const Recipe& recipe, int threads);

}  // namespace kmbench::data
