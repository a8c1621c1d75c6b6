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

}  // namespace

void require_no_zero_row(const Points& points, std::size_t first_row, Input input) {
  points.visit([&](const auto* x) {
    for (std::size_t row = 0; row < points.n; ++row, x += points.d) {
      if (std::all_of(x, x + points.d, [](double value) { return value == 0; }))
        throw DataError({Fault::Kind::zero_row, input, first_row + row});
    }
  });
}

void validate_search_metric(Metric metric) {
  if (metric > Metric::sqeuclidean) throw InputError(fmt::format("there is no metric {}", static_cast<int>(metric)));
}

void validate_metric(Metric metric) {
  validate_search_metric(metric);
  if (metric > Metric::cosine) throw InputError("that metric is for searches; k-means takes euclidean or cosine");
}

std::size_t count_allowed(std::span<const std::uint8_t> mask, std::size_t n) {
  if (mask.empty()) return n;
  if (mask.size() != n)
    throw InputError(fmt::format("the mask has {} entries for {} points; give one for each", mask.size(), n));
  return n - static_cast<std::size_t>(std::ranges::count(mask, 0));
}

void require_enough_allowed(std::size_t allowed, std::size_t k, bool has_queries) {
  if (k + (has_queries ? 0 : 1) <= allowed) return;
  throw InputError(fmt::format("the mask allows {} {}, too few for k = {}{}", allowed, allowed == 1 ? "row" : "rows", k,
                               has_queries ? "" : ", as no point is its own neighbour"));
}

void require_values(const Points& points, ValueRule rule, std::size_t first_row, Input input, int threads) {
  if (is_whole(points.type)) return;
  const std::size_t at = points.visit([&](const auto* x) {
    return first_breaking(x, points.n * points.d, threads, [=](auto value) { return obeys(value, rule); });
  });
  if (at == points.n * points.d) return;
  const std::size_t row = at / points.d;
  const std::size_t column = at % points.d;
  throw DataError({rule == ValueRule::finite ? Fault::Kind::not_finite : Fault::Kind::not_whole, input, first_row + row,
                   column, points.at(row, column)});
}

void validate_size(const Points& points, int threads) {
  if (points.n == 0 || points.d == 0) {
    throw InputError(fmt::format("the table has {} rows and {} columns: nothing to cluster", points.n, points.d));
  }
  if (points.n > max_points) throw InputError(fmt::format("n = {} is above the limit of {}", points.n, max_points));
  if (static_cast<std::size_t>(points.type) >= element_names.size()) {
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
  validate_search_metric(job.metric);
  if (job.has_queries() && job.queries.d != points.d)
    throw InputError(fmt::format("the queries have {} columns, and the points {}", job.queries.d, points.d));
  if (job.has_queries()) validate_size(job.queries, job.threads);
  if (const std::size_t most = points.n - (job.has_queries() ? 0 : 1); job.k == 0 || job.k > most) {
    throw InputError(fmt::format("k = {} must be from 1 to {}, the number of {}points", job.k, most,
                                 job.has_queries() ? "" : "other "));
  }
  require_enough_allowed(count_allowed(job.mask, points.n), job.k, job.has_queries());
}

void validate_weights(std::span<const double> weights, std::size_t first_row, int threads) {
  const std::size_t bad = first_breaking(weights.data(), weights.size(), threads,
                                         [](double weight) { return weight >= 0 && weight <= max_magnitude; });
  if (bad < weights.size()) throw DataError({Fault::Kind::bad_weight, Input::points, first_row + bad, 0, weights[bad]});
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
  points.visit([&](const auto* x) {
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

std::string Fault::describe(std::size_t first, const std::string& name) const {
  constexpr std::array names{"the points", "the queries", "the start"};
  const std::string array = name.empty() ? names.at(static_cast<std::size_t>(input)) : name;
  const std::string opening = problem ? fmt::format("problem {}: ", *problem + first) : "";
  const std::string shown = std::isnan(value) ? "NaN" : fmt::format("{}", value);
  if (kind == Kind::no_weight) return opening + "every weight is zero; at least one must be positive";
  if (kind == Kind::bad_weight)
    return fmt::format("{}the weight of row {} is {}; every weight must be from 0 to 1e100", opening, row + first,
                       shown);
  if (kind == Kind::empty_row) {
    return fmt::format(
        "{}row {} of {} is empty, so it has no direction for the cosine metric; leave it out, or in a fit give it a "
        "weight of 0",
        opening, row + first, array);
  }
  if (kind == Kind::zero_row) {
    return fmt::format("{}row {} of {} is all zeros, so it has no direction for the cosine metric; leave it out",
                       opening, row + first, array);
  }
  return fmt::format("{}row {}, column {} of {} holds {}; {}", opening, row + first, column + first, array, shown,
                     kind == Kind::not_finite ? "every value must be finite and at most 1e100 in magnitude"
                                              : "integer centroids need non-negative whole numbers");
}

void require_finite(const Points& points, std::string_view what) try {
  engine::require_values(points, engine::ValueRule::finite);
} catch (const DataError& error) {
  throw DataError(error.fault(), std::string(what));
}

double inertia(const Points& points, std::span<const double> weights, std::span<const double> centres,
               const Labels& labels, int threads) {
  const std::vector<double> partial =
      engine::inertia_of_blocks(points, weights.empty() ? nullptr : weights.data(), centres, labels, threads);
  return std::accumulate(partial.begin(), partial.end(), 0.0);
}

std::vector<std::size_t> cluster_sizes(const Labels& labels, std::size_t k) {
  return engine::count_rows(labels, {}, k, 1);
}

}  // namespace kmbench
