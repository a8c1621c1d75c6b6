#include "datasets/generate.hpp"

#include <bit>
#include <numeric>
#include <string>
#include <vector>

#include "datasets/limits.hpp"

namespace kmbench::data {
namespace {

double at_share(const Recipe& recipe, double share) { return recipe.low + share * (recipe.high - recipe.low); }

}  // namespace

Table converted(const Points& points, Element type, int threads) {
  require_memory(static_cast<double>(points.n * points.d * size_of(type)),
                 "converting the points to " + std::string(name_of(type)));
  return make_table(type, points.n, points.d, [&](auto* x) {
#pragma omp parallel for num_threads(threads)
    for (std::size_t i = 0; i < points.n; ++i) {
      for (std::size_t c = 0; c < points.d; ++c) x[i * points.d + c] = stored<Pointee<decltype(x)>>(points.at(i, c));
    }
  });
}

Table uniform(const Recipe& recipe, int threads) {
  const bool whole = recipe.whole || is_whole(recipe.type);
  const double span = recipe.high - recipe.low;
  return generate(recipe, threads, [&](Random& random, std::size_t /*i*/, const auto& write) {
    for (std::size_t c = 0; c < recipe.d; ++c) {
      write(recipe.low + (whole ? std::floor(random.uniform() * (span + 1)) : random.uniform() * span));
    }
  });
}

Table normal_noise(const Recipe& recipe, int threads) {
  return generate(recipe, threads, [&](Random& random, std::size_t /*i*/, const auto& write) {
    for (std::size_t c = 0; c < recipe.d; ++c) write(random.gaussian());
  });
}

Table documents(const Recipe& recipe, int threads) {
  constexpr std::size_t topics = 100;
  return generate(recipe, threads, [&](Random& random, std::size_t /*i*/, const auto& write) {
    std::vector<double> row(recipe.d);
    const std::size_t topic = Random(recipe.seed, UINT64_MAX - random.below(topics)).below(recipe.d);
    for (std::size_t words = 20 + random.below(80); words > 0; --words) {
      // By Zipf's law, each doubling of the rank has as many uses. A rare word weighs more.
      const std::size_t octave = random.below(std::bit_width(recipe.d));
      const std::size_t rank = (std::size_t{1} << octave) - 1 + random.below(std::size_t{1} << octave);
      row[(rank + (random.below(4) == 0 ? topic : 0)) % recipe.d] += static_cast<double>(octave) + 1 + random.uniform();
    }
    const double length = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
    for (const double value : row) write(value / length);
  });
}

Table blobs(const Recipe& recipe, int threads) {
  const std::size_t count = std::max<std::size_t>(recipe.clusters, 1);
  const double span = recipe.high - recipe.low;
  const double deviation = 30 * span / 255;
  std::vector<double> centres(count * recipe.d);
  Random placing(recipe.seed);
  for (double& value : centres) value = recipe.low + placing.uniform() * span;
  return generate(recipe, threads, [&](Random& random, std::size_t /*i*/, const auto& write) {
    const double* centre = &centres[random.below(count) * recipe.d];
    for (std::size_t c = 0; c < recipe.d; ++c) write(centre[c] + deviation * random.gaussian());
  });
}

Table offset_blobs(const Recipe& recipe, int threads) {
  Recipe moved = recipe;
  moved.low += 1e6;
  moved.high += 1e6;
  return blobs(moved, threads);
}

Table sorted_rows(const Recipe& recipe, int threads) {
  return generate(recipe, threads, [&](Random& random, std::size_t i, const auto& write) {
    write(at_share(recipe, static_cast<double>(i) / static_cast<double>(recipe.n)));
    for (std::size_t c = 1; c < recipe.d; ++c) write(at_share(recipe, random.uniform()));
  });
}

Table duplicates(const Recipe& recipe, int threads) {
  return generate(recipe, threads, [&](Random& random, std::size_t /*i*/, const auto& write) {
    Random row(recipe.seed + 1, random.below(recipe.n / 64 + 1));
    for (std::size_t c = 0; c < recipe.d; ++c) write(at_share(recipe, row.uniform()));
  });
}

Table clumps(const Recipe& recipe, int threads) {
  return generate(recipe, threads, [&](Random& random, std::size_t /*i*/, const auto& write) {
    const std::uint64_t number = random.below(101);
    Random clump(recipe.seed + 1, number);
    const double width = std::ldexp(1.0, -4 - static_cast<int>(number % 10));
    for (std::size_t c = 0; c < recipe.d; ++c) {
      const double middle = clump.uniform();
      write(at_share(recipe, number == 100 ? random.uniform() : middle + width * random.gaussian()));
    }
  });
}

Table diagonal(const Recipe& recipe, int threads) {
  return generate(recipe, threads, [&](Random& random, std::size_t /*i*/, const auto& write) {
    const double value = at_share(recipe, random.uniform());
    for (std::size_t c = 0; c < recipe.d; ++c) write(value);
  });
}

Table with_outlier(const Recipe& recipe, int threads) {
  return generate(recipe, threads, [&](Random& random, std::size_t i, const auto& write) {
    for (std::size_t c = 0; c < recipe.d; ++c) write(at_share(recipe, i == recipe.n / 2 ? 1e9 : random.uniform()));
  });
}

Table with_fill_value(const Recipe& recipe, int threads) {
  return generate(recipe, threads, [&](Random& random, std::size_t i, const auto& write) {
    for (std::size_t c = 0; c < recipe.d; ++c)
      write(i == recipe.n / 2 && c == 0 ? 9.96921e36 : at_share(recipe, random.uniform()));
  });
}

}  // namespace kmbench::data
