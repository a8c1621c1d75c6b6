#include "library/kmeans/checks.hpp"

#include <fmt/core.h>

#include <cmath>

#include "kmbench/error.hpp"
#include "library/kmeans/start.hpp"

namespace kmbench::engine {
namespace {

void validate_options(const FitOptions& options) {
  if (options.max_iter < 0)
    throw InputError(fmt::format("the round limit is {}; it must be 0 or more", options.max_iter));
  if (!std::isfinite(options.tol) || options.tol < 0)
    throw InputError(fmt::format("tol is {}; it must be finite, and 0 or more", options.tol));
  validate_metric(options.metric);
  if (options.empty > EmptyClusters::relocate)
    throw InputError(fmt::format("there is no rule {} for empty clusters", static_cast<int>(options.empty)));
  if (options.metric == Metric::cosine && options.integer_centroids)
    throw InputError("centres of unit length cannot be whole numbers; leave out cosine or the integer centroids");
  if (options.restarts < 1) throw InputError(fmt::format("restarts is {}; it must be 1 or more", options.restarts));
  const StartMethod method = start_named(options.init);
  if (options.passes < 0 || options.passes > most_search_passes)
    throw InputError(fmt::format("passes is {}; it must be from 1 to {}, or 0 for the usual number", options.passes,
                                 most_search_passes));
  if (options.passes > 0 &&
      (!options.start.empty() || (method != StartMethod::search && method != StartMethod::automatic)))
    throw InputError(
        "passes are those of the search for a start; leave them out, or choose the start \"search\" or \"auto\"");
}

/// Returns how many centres a given start has.
std::size_t validate_start(const FitOptions& options, std::size_t d, std::size_t n, int threads) {
  const std::size_t k = options.start.size() / d;
  if (options.start.size() % d != 0) {
    throw InputError(fmt::format("the start holds {} values, which is not one or more centres of {} columns",
                                 options.start.size(), d));
  }
  // With no rounds the centres are only applied, and any number of points may be labelled.
  if (k > n && options.max_iter > 0)
    throw InputError(fmt::format("k = {} is more than the n = {} points; choose a smaller k", k, n));
  if (options.k != 0 && options.k != k)
    throw InputError(fmt::format("k = {}, but the start holds {} centres", options.k, k));
  if (options.start_memory == Memory::device) return k;
  const Points start{options.start.data(), Element::float64, k, d};
  require_values(start, ValueRule::finite, 0, Input::start, threads);
  if (options.metric == Metric::cosine) require_no_zero_row(start, 0, Input::start);
  return k;
}

void validate_bounds(const FitOptions& options, std::size_t n, std::size_t k) {
  if (!options.weights.empty())
    throw InputError("bounds on size count rows, and do not go with weights; leave out one or the other");
  if (!options.strategy.empty()) throw InputError("bounds on size have a strategy of their own; force none");
  const std::size_t least = options.size_min;
  if (options.size_max > 0 && least > options.size_max)
    throw InputError(fmt::format("size_min = {} is above size_max = {}", least, options.size_max));
  if (least > n / k) {
    throw InputError(
        fmt::format("k = {} clusters of size_min = {} need {:.0f} points, and there are {}; it can be at most {}", k,
                    least, static_cast<double>(k) * static_cast<double>(least), n, n / k));
  }
  if (const std::size_t most = options.size_max; most > 0 && most < (n + k - 1) / k) {
    throw InputError(
        fmt::format("k = {} clusters of size_max = {} hold {} points, and there are {}; it must be at least {}", k,
                    most, k * most, n, (n + k - 1) / k));
  }
}

}  // namespace

Shape validate_fit(const Points& points, const FitOptions& options, int threads, const Shards* ranks) {
  const std::size_t n = ranks != nullptr ? ranks->points() : points.n;
  validate_size({nullptr, points.type, n, points.d}, threads);
  validate_options(options);
  if (options.start.empty()) require_start_size(options.k, n);
  const std::size_t k = options.start.empty() ? options.k : validate_start(options, points.d, n, threads);
  if (options.bounds_sizes()) validate_bounds(options, n, k);
  require_weight_count(options.weights, points.n);
  const bool weighted = !options.weights.empty();
  if (options.weights_memory == Memory::host)
    validate_weights(options.weights, ranks != nullptr ? ranks->first_row() : 0, threads);
  return {points.n, points.d,         k,        points.type,    options.integer_centroids,
          threads,  options.strategy, weighted, options.metric, options.empty};
}

void require_places(const ContextState& context, const FitOptions& options, const FitOutput& output, const Shape& shape,
                    bool labelled) {
  if (!options.start.empty()) context.require_place(options.start.data(), options.start_memory, "the start's centres");
  if (shape.weighted) context.require_place(options.weights.data(), options.weights_memory, "the weights");
  const Labels& labels = output.labels;
  if (labelled &&
      (labels.n != shape.n || labels.width < label_width(shape.k) || labels.width == 3 || labels.width > 4)) {
    throw InputError(
        fmt::format("the output has {} labels of {} bytes; it needs {}, of 1, 2 or 4 bytes and at least {}", labels.n,
                    labels.width, shape.n, label_width(shape.k)));
  }
  const std::array<const void*, 3> arrays{output.centres, labels.data, output.counts};
  for (const void* array : std::span(arrays).first(labelled ? 3 : 1)) {
    if (array == nullptr) throw InputError("one of the output's addresses is null");
    context.require_place(array, output.memory, "the output's arrays");
  }
  if (output.squared_distances != nullptr)
    context.require_place(output.squared_distances, output.memory, "the distances");
}

void require_sparse_fit(const JobRows& rows, const FitOptions& options, std::size_t k) {
  if (rows.ranks() != nullptr)
    throw InputError("sparse rows must all be in one process; make them dense, or fit them alone");
  if (options.bounds_sizes())
    throw InputError("bounds on size are for dense rows; leave them out, or make the rows dense");
  if (!options.strategy.empty()) throw InputError("sparse rows have a strategy of their own; force none");
  const StartMethod method = start_named(options.init);
  if (options.start.empty() &&
      (options.passes > 0 || method == StartMethod::search || method == StartMethod::median_cut))
    throw InputError(
        "the search, its passes and median-cut are for dense rows; choose auto, kmeans++, random or first");
  // The start, the answer, the centres and their transposed copy, and some three limbs of sums.
  const double bytes = 56 * static_cast<double>(k + 4) * static_cast<double>(rows.shape().d);
  if (bytes > 1e18 || !rows.has_room(static_cast<std::size_t>(bytes))) {
    throw Declined(
        fmt::format("k = {} dense centres of {} columns need {:.0f} GB to fit, and there is less; lower k, or leave "
                    "out rare columns",
                    k, rows.shape().d, std::ceil(bytes / 1e9)));
  }
}

void require_finite_start(RowKernels& kernels, const Points& start) {
  if (std::ranges::all_of(kernels.scan(start), &ColumnRange::is_finite)) return;
  std::vector<double> host(start.n * start.d);
  kernels.download(host.data(), start.data, start.bytes());
  require_values(points_of(host, start.d), ValueRule::finite, 0, Input::start);
}

void require_weight_count(std::span<const double> weights, std::size_t n) {
  if (!weights.empty() && weights.size() != n)
    throw InputError(fmt::format("there are {} weights for {} points; give one for each", weights.size(), n));
}

}  // namespace kmbench::engine
