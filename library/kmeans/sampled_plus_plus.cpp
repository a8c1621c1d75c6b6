#include <algorithm>
#include <bit>
#include <numeric>

#include "library/core/slices.hpp"
#include "library/kmeans/plus_plus.hpp"

namespace kmbench::engine {
namespace {

void reweigh_rows(std::span<const double> rows, std::span<const double> centre, const double* weights, double* result) {
  const std::size_t d = centre.size();
  for (std::size_t i = 0; i < rows.size() / d; ++i) {
    double distance = 0;
    for (std::size_t c = 0; c < d && distance < weights[i]; ++c) {
      const double difference = rows[i * d + c] - centre[c];
      distance += difference * difference;
    }
    result[i] = std::min(weights[i], distance);
  }
}

/// Each row's weight, were the row `centre` to become a centre. Returns their sum.
double reweigh(std::span<const double> sample, std::size_t centre, std::span<const double> weights,
               std::span<double> result, int threads) {
  const std::size_t d = sample.size() / weights.size();
  const Team team(sample.size() > 100'000 ? threads : 1);
  for_slices(team, weights.size(), [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    reweigh_rows(sample.subspan(first * d, (last - first) * d), sample.subspan(centre * d, d), weights.data() + first,
                 result.data() + first);
  });
  return std::accumulate(result.begin(), result.end(), 0.0);
}

std::size_t draw(std::span<const double> weights, double total, Random& random) {
  double left = random.uniform() * total;
  std::size_t chosen = 0;
  for (std::size_t i = 0; i < weights.size() && left >= 0; ++i) {
    chosen = weights[i] > 0 ? i : chosen;
    left -= weights[i];
  }
  return chosen;
}

}  // namespace

std::vector<double> sampled_plus_plus(std::span<const double> sample, std::size_t d, std::size_t k, Random& random,
                                      int threads, const std::function<void()>& between_steps) {
  const std::size_t affordable = (std::size_t{1} << 31) / sample.size() / k;
  const std::size_t draws = std::clamp<std::size_t>(affordable, 1, 2 + std::bit_width(k) * 2 / 3);
  std::vector<double> weights(sample.size() / d, HUGE_VAL);
  std::vector<double> tried(weights.size());
  std::vector<double> best(weights.size());
  std::vector<double> centres(sample.data(), sample.data() + d);
  double total = reweigh(sample, 0, weights, weights, threads);
  while (centres.size() < k * d && total > 0) {
    between_steps();
    double least = HUGE_VAL;
    std::size_t chosen = 0;
    for (std::size_t attempt = 0; attempt < draws; ++attempt) {
      const std::size_t row = draw(weights, total, random);
      if (const double sum = reweigh(sample, row, weights, tried, threads); sum < least) {
        least = sum;
        chosen = row;
        best.swap(tried);
      }
    }
    weights.swap(best);
    total = least;
    centres.insert(centres.end(), &sample[chosen * d], &sample[chosen * d] + d);
  }
  return centres;
}

}  // namespace kmbench::engine
