// The checks and measures that belong to the contract and to no implementation.
#include "library/core/contract.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "kmbench/error.hpp"
#include "library/core/slices.hpp"

namespace kmbench {
namespace engine {

namespace {

/// `size` if every value is allowed.
template <class T, class Allowed>
std::size_t first_breaking(const T* values, std::size_t size, int threads, const Allowed& allowed) {
  const Team team(threads, size, 0x20000);
  std::vector<std::size_t> found(team.parts, size);
  for_row_slices(team, size, 1, [&](std::size_t part, std::size_t first, std::size_t last) {
    if (found[part] != size) return;
    const T* bad = std::find_if_not(values + first, values + last, allowed);
    if (bad != values + last) found[part] = static_cast<std::size_t>(bad - values);
  });
  return std::ranges::min(found);
}

void require_no_zero_row(const Points& points, std::size_t first_row, std::string_view what) {
  points.visit_any([&](const auto* x) {
    for (std::size_t row = 0; row < points.n; ++row, x += points.d) {
      if (std::all_of(x, x + points.d, [](double value) { return value == 0; })) refuse_zero_row(first_row + row, what);
    }
  });
}

void validate_options(const KMeansJob& job) {
  if (job.max_iter < 0) throw InputError(fmt::format("the round limit is {}; it must be 0 or more", job.max_iter));
  if (!std::isfinite(job.tol) || job.tol < 0)
    throw InputError(fmt::format("tol is {}; it must be finite, and 0 or more", job.tol));
  validate_metric(job.metric);
  if (job.empty > EmptyClusters::relocate)
    throw InputError(fmt::format("there is no rule {} for empty clusters", static_cast<int>(job.empty)));
  if (job.metric == Metric::cosine && job.integer_centroids)
    throw InputError("centres of unit length cannot be whole numbers; leave out cosine or the integer centroids");
}

}  // namespace

void validate_metric(Metric metric) {
  if (metric > Metric::cosine) throw InputError(fmt::format("there is no metric {}", static_cast<int>(metric)));
}

void require_values(const Points& points, ValueRule rule, std::size_t first_row, std::string_view what, int threads) {
  if (is_whole(points.type)) return;
  const std::size_t at = points.visit_any([&](const auto* x) {
    return first_breaking(x, points.n * points.d, threads, [=](auto value) { return obeys(value, rule); });
  });
  if (at == points.n * points.d) return;
  const std::size_t row = at / points.d;
  const std::size_t column = at % points.d;
  throw InputError(fmt::format("row {}, column {} of {} holds {}; {}", first_row + row + 1, column + 1, what,
                               points.at(row, column),
                               rule == ValueRule::finite ? "every value must be finite and at most 1e100 in magnitude"
                                                         : "integer centroids need non-negative whole numbers"));
}

void validate_size(const Points& points, int threads) {
  if (points.n == 0 || points.d == 0) {
    throw InputError(fmt::format("the table has {} rows and {} columns: nothing to cluster", points.n, points.d));
  }
  if (points.n > max_points) throw InputError(fmt::format("n = {} is above the limit of {}", points.n, max_points));
  if (static_cast<std::size_t>(points.type) >= all_element_names.size()) {
    throw InputError(fmt::format("there is no element type {}", static_cast<int>(points.type)));
  }
  if (threads < 1) throw InputError(fmt::format("the thread count is {}; it must be 1 or more", threads));
}

void validate_request(const NearestJob& job) {
  const Points& points = job.points;
  if (points.n < (job.has_queries() ? 1 : 2) || points.d == 0) {
    throw InputError(fmt::format("the table has {} rows and {} columns; a nearest neighbour needs at least two points",
                                 points.n, points.d));
  }
  validate_size(points, job.threads);
  validate_metric(job.metric);
  if (job.has_queries() && job.queries.d != points.d)
    throw InputError(fmt::format("the queries have {} columns, and the points {}", job.queries.d, points.d));
  if (job.has_queries()) validate_size(job.queries, job.threads);
  if (const std::size_t most = points.n - (job.has_queries() ? 0 : 1); job.k == 0 || job.k > most) {
    throw InputError(fmt::format("k = {} must be from 1 to {}, the number of {}points", job.k, most,
                                 job.has_queries() ? "" : "other "));
  }
}

void validate_request(const KMeansJob& job, std::size_t n) {
  const std::size_t d = job.points.d;
  validate_size({nullptr, job.points.type, n, d}, job.threads);
  if (job.start.empty() || job.start.size() % d != 0) {
    throw InputError(
        fmt::format("the start holds {} values, which is not one or more centres of {} columns", job.start.size(), d));
  }
  // With no rounds the centres are only applied, and any number of points may be labelled.
  if (job.k() > n && job.max_iter > 0) {
    throw InputError(fmt::format("k = {} is more than the n = {} points; choose a smaller k", job.k(), n));
  }
  validate_options(job);
  const Points start{job.start.data(), Element::float64, job.k(), d};
  require_finite(start, "the start");
  if (job.metric == Metric::cosine) require_no_zero_row(start, 0, "the start");
}

void validate_weights(std::span<const double> weights, std::size_t rows, std::size_t first_row, int threads) {
  if (weights.empty()) return;
  if (weights.size() != rows)
    throw InputError(fmt::format("there are {} weights for {} points; give one for each", weights.size(), rows));
  const std::size_t bad = first_breaking(weights.data(), rows, threads,
                                         [](double weight) { return weight >= 0 && weight <= max_magnitude; });
  if (bad == rows) return;
  throw InputError(fmt::format("the weight of row {} is {}; every weight must be from 0 to 1e100", first_row + bad + 1,
                               weights[bad]));
}

void refuse_no_weight() { throw InputError("every weight is zero; at least one must be positive"); }

void refuse_zero_row(std::size_t row, std::string_view what) {
  throw InputError(fmt::format("row {} of {} is all zeros, so it has no direction for the cosine metric; leave it out",
                               row + 1, what));
}

std::vector<std::size_t> count_rows(const Labels& labels, std::span<const double> weights, std::size_t k, int threads) {
  const Team team(threads, labels.n, 0x10000 + 8 * k);
  std::vector<std::size_t> sizes(k);
  std::mutex lock;
  for_slices(team, labels.n, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    std::vector<std::size_t> own(k);
    labels.visit([&](const auto* label) {
      for (std::size_t i = first; i < last; ++i) own.at(label[i]) += weights.empty() || weights[i] > 0 ? 1 : 0;
    });
    const std::scoped_lock held(lock);
    std::ranges::transform(own, sizes, sizes.begin(), std::plus());
  });
  return sizes;
}

std::vector<double> inertia_of_blocks(const Points& points, const double* weights, std::span<const double> centres,
                                      const Labels& labels, int threads, double carried) {
  constexpr std::size_t block = inertia_block;
  std::vector<double> partial((points.n + block - 1) / block);
  points.visit_any([&](const auto* x) {
    for_pieces(Team(threads, partial.size(), 4), partial.size(), [&](std::size_t /*part*/, std::size_t b) {
      double sum = b == 0 ? carried : 0;
      for (std::size_t i = b * block; i < std::min(points.n, (b + 1) * block); ++i) {
        const double* centre = &centres[labels.at(i) * points.d];
        const double weight = weights != nullptr ? weights[i] : 1;
        for (std::size_t c = 0; c < points.d; ++c) {
          const double difference = x[i * points.d + c] - centre[c];
          sum += weight * (difference * difference);
        }
      }
      partial[b] = sum;
    });
  });
  return partial;
}

}  // namespace engine

void require_finite(const Points& points, std::string_view what, std::size_t first_row) {
  engine::require_values(points, engine::ValueRule::finite, first_row, what);
}

void validate(const NearestJob& job) {
  engine::validate_request(job);
  require_finite(job.points);
  require_finite(job.queries, engine::queries_name);
  if (job.metric != Metric::cosine) return;
  engine::require_no_zero_row(job.points, 0, "the points");
  engine::require_no_zero_row(job.queries, 0, engine::queries_name);
}

void validate(const KMeansJob& job) { validate_shard(job, 0, job.points.n); }

void validate_shard(const KMeansJob& job, std::size_t first_row, std::size_t n) {
  engine::validate_request(job, n);
  engine::require_values(job.points, engine::ValueRule::finite, first_row);
  if (job.integer_centroids) engine::require_values(job.points, engine::ValueRule::whole, first_row);
  if (job.metric == Metric::cosine) engine::require_no_zero_row(job.points, first_row, "the points");
  engine::validate_weights(job.weights, job.points.n, first_row, 1);
  if (job.points.n == n && !job.weights.empty() && std::ranges::max(job.weights) == 0) engine::refuse_no_weight();
}

double inertia(const Points& points, std::span<const double> centres, const Labels& labels, int threads) {
  return weighted_inertia(points, {}, centres, labels, threads);
}

double weighted_inertia(const Points& points, std::span<const double> weights, std::span<const double> centres,
                        const Labels& labels, int threads) {
  const std::vector<double> partial =
      engine::inertia_of_blocks(points, weights.empty() ? nullptr : weights.data(), centres, labels, threads);
  return std::accumulate(partial.begin(), partial.end(), 0.0);
}

std::vector<std::size_t> cluster_sizes(const Labels& labels, std::size_t k) {
  return engine::count_rows(labels, {}, k, 1);
}

std::vector<std::string> notices(const KMeansJob& job, const KMeansAnswer& answer) {
  return notices(job, answer, engine::count_rows(answer.labels, job.weights, job.k(), 1));
}

std::vector<std::string> notices(const KMeansJob& job, const KMeansAnswer& answer, std::span<const std::size_t> sizes) {
  std::vector<std::string> all;
  if (job.max_iter == 0) return all;
  if (const auto empty = std::ranges::count(sizes, 0U); empty > 0) {
    all.push_back(fmt::format("{} of the {} clusters {} empty", empty, job.k(), empty == 1 ? "is" : "are"));
  }
  if (!answer.converged) {
    all.push_back(fmt::format("stopped at the limit of {} rounds, not converged", job.max_iter));
  }
  return all;
}

}  // namespace kmbench
