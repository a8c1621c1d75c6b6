#include "datasets/generate.hpp"

#include <vector>

namespace kmbench::data {

Table uniform(const Recipe& recipe, int threads) {
  const bool whole = recipe.whole || is_whole(recipe.type);
  const double span = recipe.high - recipe.low;
  return generate(recipe, threads, [&](Random& random, std::size_t /*i*/, const auto& write) {
    for (std::size_t c = 0; c < recipe.d; ++c) {
      write(recipe.low + (whole ? std::floor(random.uniform() * (span + 1)) : random.uniform() * span));
    }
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

}  // namespace kmbench::data
