#include "bench/verify/nearest_judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/support/hash.hpp"
#include "bench/verify/sampled_row.hpp"
#include "bench/verify/tolerances.hpp"
#include "library/core/random.hpp"

namespace kmbench::bench {
namespace {

using reference::Found;

/// Coordinates that brute force may compare, whatever the machine, so that a row is checked alike everywhere.
constexpr std::size_t affordable = 3'000'000'000;
constexpr std::size_t most_ties = 32;

/// Far from the origin a product's tolerance would excuse anything, so it is capped at this share of a typical squared
/// distance.
constexpr double spread_tolerance = 0x1p-7;

NearestJob validated(const NearestJob& job) {
  validate(job);
  return job;
}

/// With its index counted from the shift, so that `<` is the order of that run.
Found as_shifted(Found found, std::size_t shift, std::size_t n) {
  return {found.squared, (found.index + n - shift) % n};
}

/// The worst of the verdicts on `count` things, and the first among equals.
template <class Weigh>
Judgement worst_of(std::size_t count, int threads, const Weigh& weigh) {
  constexpr std::size_t slices = 64;
  std::vector<Judgement> worst(slices, {.verdict = Verdict::exact});
  std::size_t differing = 0;
#pragma omp parallel for num_threads(threads) schedule(dynamic) reduction(+ : differing) if (count > 1000)
  for (std::size_t slice = 0; slice < slices; ++slice) {
    for (std::size_t at = count * slice / slices; at < count * (slice + 1) / slices; ++at) {
      Judgement own = weigh(at);
      differing += own.verdict != Verdict::exact ? 1 : 0;
      if (own.verdict < worst[slice].verdict) worst[slice] = std::move(own);
      if (worst[slice].verdict == Verdict::wrong) break;
    }
  }
  Judgement found = std::ranges::min(worst, {}, &Judgement::verdict);
  found.labels_differ = static_cast<double>(differing) / static_cast<double>(count);
  return found;
}

}  // namespace

NearestJudge::NearestJudge(const NearestJob& job) : search_(validated(job)), job_(search_.job()) {
  const std::size_t rows = job_.asked().n;
  const std::size_t values = job_.points.n * job_.points.d;
  sample_.resize(std::min(rows, std::max<std::size_t>(values > 100'000'000 ? 64 : 256, affordable / values)));
#pragma omp parallel for num_threads(job.threads)
  for (std::size_t s = 0; s < sample_.size(); ++s) {
    const std::size_t query = sampled_row(s, sample_.size(), rows, 1);
    std::vector<Found> nearest = search_.nearest(query, job_.k + most_ties);
    std::erase_if(nearest, [last = nearest[job_.k - 1].squared](const Found& found) { return found.squared > last; });
    sample_[s] = {query, nearest, nearest.size() < job_.k + most_ties};
  }
  double spread = 0;
  for (const Known& known : sample_)
    spread += std::abs(search_.squared_to(search_.query(known.query), Random(2, known.query).below(job_.points.n)));
  if (spread > 0) most_off_ = spread_tolerance * spread / static_cast<double>(sample_.size());
  has_ties_ = std::ranges::any_of(sample_, [](const Known& known) {
    return std::ranges::adjacent_find(known.nearest, {}, &Found::squared) != known.nearest.end();
  });
}

const Judgement& NearestJudge::judge(const NearestAnswer& answer, std::size_t shift, Precision precision) {
  precision_ = precision;
  Hash hash;
  hash.add(precision == Precision::float16 ? 1U : 0U);
  hash.add(answer.neighbours.data(), answer.neighbours.size_bytes()).add(answer.distances);
  if (has_ties_) hash.add(shift);
  if (!judged_.contains(hash.value())) judged_[hash.value()] = weigh(answer, shift);
  return judged_[hash.value()];
}

std::string NearestJudge::name_of_row(std::size_t row) const {
  return fmt::format("{} {}", job_.has_queries() ? "query" : "point", row);
}

std::vector<Found> NearestJudge::right_for(const Known& known, std::size_t shift) const {
  const std::size_t n = job_.points.n;
  std::vector<Found> right = known.nearest;
  if (!known.has_all_ties) {
    const double last = right.back().squared;
    std::erase_if(right, [&](const Found& found) { return found.squared == last; });
    const std::vector<double> query = search_.query(known.query);
    for (std::size_t point = shift; right.size() < job_.k; point = (point + 1) % n) {
      if (search_.allows(known.query, point) && search_.squared_to(query, point) == last)
        right.push_back({last, point});
    }
  }
  std::ranges::sort(right, std::less(), [&](const Found& found) { return as_shifted(found, shift, n); });
  right.resize(job_.k);
  return right;
}

Verdict NearestJudge::agreement(double given, double squared, const std::vector<double>& query) const {
  const double right = search_.reported(squared);
  if (given == right) return Verdict::exact;
  if (std::abs(given - right) <= distance_tolerance * std::abs(right)) return Verdict::close;
  const bool euclidean = job_.metric == Metric::euclidean;
  // One Euclidean neighbour of each point gets only the tolerance.
  if (job_.k == 1 && !job_.has_queries() && euclidean && precision_ != Precision::float16) return Verdict::wrong;
  const double norm = std::inner_product(query.begin(), query.end(), query.begin(), 0.0);
  const double off = euclidean ? std::abs(given * std::abs(given) - squared)
                               : std::abs(given - right) * (job_.metric == Metric::cosine ? 2 : 1);
  return off <= std::min(product_tolerance(precision_) * (norm + std::abs(squared)), most_off_) ? Verdict::drifted
                                                                                                : Verdict::wrong;
}

Judgement NearestJudge::weigh_row(const NearestAnswer& answer, std::size_t row, std::size_t shift) const {
  const std::size_t k = job_.k;
  const std::vector<double> query = search_.query(row);
  Verdict verdict = Verdict::exact;
  Found before{-HUGE_VAL, 0};
  for (std::size_t at = row * k; at < (row + 1) * k; ++at) {
    const std::size_t j = answer.neighbours[at];
    if (!job_.has_queries() && j == row) return Judgement::wrong(fmt::format("point {} is its own neighbour", row));
    if (!search_.allows(row, j))
      return Judgement::wrong(fmt::format("{} has the neighbour {}, which the mask leaves out", name_of_row(row), j));
    const Found found = as_shifted({search_.squared_to(query, j), j}, shift, job_.points.n);
    const double right = search_.reported(found.squared);
    verdict = std::min(verdict, agreement(answer.distances[at], found.squared, query));
    if (verdict == Verdict::wrong)
      return Judgement::wrong(
          fmt::format("{} is {} from its neighbour, not {}", name_of_row(row), right, answer.distances[at]));
    if (!(before < found)) verdict = std::min({verdict, Verdict::close, agreement(right, before.squared, query)});
    if (verdict == Verdict::wrong)
      return Judgement::wrong(fmt::format("the neighbours of {} are out of order", name_of_row(row)));
    before = found;
    // Distance is symmetric, so a point's one neighbour has one that is no farther.
    const bool is_symmetric =
        k == 1 && !job_.has_queries() && job_.mask.empty() && job_.metric != Metric::inner_product;
    if (!is_symmetric || answer.distances[j] <= right) continue;
    if (answer.distances[j] > right * (1 + 3 * distance_tolerance))
      verdict = std::min(verdict, agreement(answer.distances[j], found.squared, query));
    if (verdict == Verdict::wrong)
      return Judgement::wrong(fmt::format("point {} is nearer to {} than to its neighbour", j, row));
    verdict = std::min(verdict, Verdict::close);
  }
  if (verdict == Verdict::exact) return {.verdict = verdict};
  const auto own = answer.neighbours.subspan(row * k, k);
  std::vector<std::uint32_t> distinct(own.begin(), own.end());
  std::ranges::sort(distinct);
  if (std::ranges::adjacent_find(distinct) != distinct.end())
    return Judgement::wrong(fmt::format("{} has one neighbour twice", name_of_row(row)));
  return {.verdict = verdict};
}

Judgement NearestJudge::weigh_known(const NearestAnswer& answer, const Known& known, std::size_t shift) const {
  Verdict verdict = Verdict::exact;
  std::size_t at = known.query * job_.k;
  for (const Found& right : right_for(known, shift)) {
    const std::size_t given = answer.neighbours[at++];
    if (given == right.index) continue;
    const std::vector<double> query = search_.query(known.query);
    verdict = std::min(
        {verdict, Verdict::close, agreement(search_.reported(search_.squared_to(query, given)), right.squared, query)});
    if (verdict == Verdict::wrong)
      return Judgement::wrong(
          fmt::format("{} is nearer to {} than to its neighbour", name_of_row(known.query), right.index));
  }
  return {.verdict = verdict};
}

Judgement NearestJudge::weigh(const NearestAnswer& answer, std::size_t shift) const {
  const Judgement rows =
      worst_of(job_.asked().n, job_.threads, [&](std::size_t row) { return weigh_row(answer, row, shift); });
  if (rows.verdict == Verdict::wrong) return Judgement::wrong(rows.reason);
  Judgement judgement =
      worst_of(sample_.size(), job_.threads, [&](std::size_t s) { return weigh_known(answer, sample_[s], shift); });
  if (judgement.verdict == Verdict::wrong) return Judgement::wrong(judgement.reason);
  judgement.verdict = std::min(judgement.verdict, rows.verdict);
  const double differing = std::round(judgement.labels_differ.value_or(0) * static_cast<double>(sample_.size()));
  if (judgement.verdict == Verdict::drifted) {
    judgement.reason = fmt::format("its distances are only as near as a {} matrix product gives",
                                   word_for(std::min(precision_, Precision::float32)));
  } else if (judgement.verdict == Verdict::close) {
    judgement.reason = differing > 0 ? fmt::format("{} ties or near-ties fall otherwise", differing)
                                     : "its distances are rounded otherwise";
  }
  return judgement;
}

}  // namespace kmbench::bench
