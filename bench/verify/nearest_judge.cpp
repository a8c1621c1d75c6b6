#include "bench/verify/nearest_judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/support/hash.hpp"
#include "impls/reference/neighbour.hpp"
#include "library/core/random.hpp"

namespace kmbench::bench {
namespace {

/// Coordinates that brute force may compare, whatever the machine, so that a row is checked alike everywhere.
constexpr std::size_t affordable = 3'000'000'000;
constexpr std::size_t least_sample = 256;
constexpr std::size_t most_ties = 64;

/// What working in float32 can do to a distance.
constexpr double tolerance = 1e-5;

bool near(double a, double b) { return std::abs(a - b) <= tolerance * b; }

}  // namespace

NearestJudge::NearestJudge(const NearestJob& job) : points_(job.points) {
  validate(job);
  const std::size_t n = points_.n;
  sample_.resize(std::min(n, std::max(least_sample, affordable / (n * points_.d))));
  // One point from each of equal stretches, so that a sample as large as the job is all of it.
#pragma omp parallel for num_threads(job.threads)
  for (std::size_t s = 0; s < sample_.size(); ++s) {
    const std::size_t first = n * s / sample_.size();
    const std::size_t point = first + Random(1, s).below(n * (s + 1) / sample_.size() - first);
    sample_[s] = {point, reference::tied_neighbours(points_, point, most_ties)};
  }
  has_ties_ = std::ranges::any_of(sample_, [](const Known& known) { return known.nearest.size() > 1; });
}

std::size_t NearestJudge::neighbour_in(const Known& known, std::size_t shift) const {
  if (const auto next = std::ranges::lower_bound(known.nearest, shift); next != known.nearest.end()) return *next;
  if (known.nearest.size() == most_ties) {
    const double least = reference::squared_distance(points_, known.point, known.nearest.front());
    for (std::size_t j = shift; j < points_.n; ++j) {
      if (j != known.point && reference::squared_distance(points_, known.point, j) == least) return j;
    }
  }
  return known.nearest.front();
}

const Judgement& NearestJudge::judge(const NearestAnswer& answer, std::size_t shift) {
  Hash hash;
  hash.add(answer.neighbours.data(), answer.neighbours.size_bytes()).add(answer.distances);
  if (has_ties_) hash.add(shift);
  if (!judged_.contains(hash.value())) judged_[hash.value()] = weigh(answer, shift);
  return judged_[hash.value()];
}

Judgement NearestJudge::weigh(const NearestAnswer& answer, std::size_t shift) const {
  const auto distance = [&](std::size_t a, std::size_t b) {
    return std::sqrt(reference::squared_distance(points_, a, b));
  };
  bool exact = true;
  for (std::size_t i = 0; i < points_.n; ++i) {
    const std::size_t j = answer.neighbours[i];
    if (j == i) return Judgement::wrong(fmt::format("point {} is its own neighbour", i));
    const double right = distance(i, j);
    if (!near(answer.distances[i], right)) {
      return Judgement::wrong(fmt::format("point {} is {} from its neighbour, not {}", i, right, answer.distances[i]));
    }
    // Distance is symmetric, so every answer also bounds its neighbour's.
    if (answer.distances[j] > right * (1 + 3 * tolerance)) {
      return Judgement::wrong(fmt::format("point {} is nearer to {} than to its neighbour", j, i));
    }
    exact = exact && answer.distances[i] == right && answer.distances[j] <= right;
  }
  std::size_t differing = 0;
  for (const Known& known : sample_) {
    const std::size_t point = known.point;
    const std::size_t neighbour = neighbour_in(known, shift);
    if (answer.neighbours[point] == neighbour) continue;
    if (!near(distance(point, answer.neighbours[point]), distance(point, neighbour))) {
      return Judgement::wrong(fmt::format("point {} is nearer to {} than to its neighbour", point, neighbour));
    }
    ++differing;
  }
  if (exact && differing == 0) return {.verdict = Verdict::exact, .labels_differ = 0};
  return {.verdict = Verdict::close,
          .reason = differing > 0 ? fmt::format("{} ties or near-ties fall otherwise", differing)
                                  : "its distances are rounded otherwise",
          .labels_differ = static_cast<double>(differing) / static_cast<double>(sample_.size())};
}

}  // namespace kmbench::bench
