#include "cli/apply/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "bench/plan/contender.hpp"
#include "bench/support/console.hpp"
#include "bench/support/names.hpp"
#include "cli/apply/start.hpp"
#include "datasets/gaps.hpp"
#include "datasets/generate.hpp"
#include "datasets/limits.hpp"
#include "impls/options.hpp"
#include "impls/registry.hpp"
#include "kmbench/engine.hpp"
#include "library/core/resources.hpp"
#include "library/kmeans/start.hpp"

namespace kmbench::bench {
namespace {

/// The answers, and the sample from which a start is chosen.
std::size_t answer_bytes(const Shape& shape, const FitOptions& options) {
  const std::size_t answers = (options.restarts > 1 ? 2 : 1) * (shape.label_bytes() + 3 * shape.centre_bytes()) +
                              (options.with_distances ? 8 * shape.n : 0);
  const bool samples = options.start.empty() && options.init != "first";
  return std::max(answers, samples ? engine::start_sample_rows(shape.n, shape.k) * shape.d * sizeof(double) : 0);
}

/// The engine takes the points in chunks if it cannot work on them all in the memory that is free.
Fit fit_on_cpu(const Points& points, const FitOptions& options, const Shape& shape, const std::string& job) {
  Shape piece = shape;
  piece.n = std::min<std::size_t>(shape.n, 4096);
  const std::size_t answers = answer_bytes(shape, options);
  const Needs least = kmeans_needs(Backend::cpu, piece);
  data::require_memory(static_cast<double>(answers + least.least_host_bytes.value_or(0)), job);
  const std::jthread progress = show_progress(job);
  // Asking how much is free costs more than a small job does.
  const std::size_t free = points.bytes() + answers > (std::size_t{4} << 20) ? usable_bytes() : 0;
  const Context context({.threads = options.threads, .memory_limit = (free - std::min(free / 2, answers)) / 8 * 7});
  check_fit(points, options);
  return fit(PreparedData(context, view_of(points)), options);
}

}  // namespace

void require_usable(Problem problem, const std::string& name) {
  if (name.empty()) return;
  if (const Implementation* implementation = find_implementation(problem, name)) {
    const std::string reason = implementation->device().status().unavailable;
    if (!reason.empty()) throw InputError(fmt::format("{} cannot run here: {}", name, reason));
    return;
  }
  Strings names;
  for (const Contender& known : known_contenders({})) {
    if (known.problem != problem) continue;
    names.push_back(known.name);
    if (known.name != name) continue;
    if (!known.missing.empty()) throw InputError(fmt::format("{} cannot run here: {}", name, known.missing));
    throw InputError(fmt::format("{} is a worker program, which only `kmbench run` starts; leave out --impl", name));
  }
  index_of(name, names, "implementation");
}

data::Table readable_by(Problem problem, const std::string& name, const data::Table& table, int threads) {
  if (name.empty() || unsupported_type(table.type, find_implementation(problem, name)->supports).empty()) return table;
  return data::converted(table, Element::float32, threads);
}

std::string in_terms_of_file(const DataError& error, const data::NamedTable& table) {
  Fault fault = error.fault();
  if (fault.input == Input::start) return error.what();
  fault.row = data::row_of_point(fault.row, table.dropped);
  const bool is_missing = fault.kind == Fault::Kind::not_finite && !std::isfinite(fault.value);
  return fault.describe() + (is_missing ? "; leave such rows out with --drop-missing" : "");
}

Fit cluster(const Points& points, const FitOptions& asked, const std::vector<double>& start) {
  FitOptions options = with_start(asked, start, points.d);
  // With more centres than points, `fit` has the better complaint.
  const Shape shape = shape_with({.n = points.n,
                                  .d = points.d,
                                  .k = std::min(options.k, points.n),
                                  .type = points.type,
                                  .threads = options.threads,
                                  .weighted = !options.weights.empty()},
                                 options);
  if (options.implementation.empty()) {
    options.implementation = fastest_kmeans(shape, options.max_iter, options.restarts).name;
  }
  const std::string job =
      fmt::format("clustering {} points with k = {} on {}", points.n, options.k, options.implementation);
  if (options.implementation == "tuned-cpu") return fit_on_cpu(points, options, shape, job);
  const Implementation& implementation = *find_implementation(Problem::kmeans, options.implementation);
  const Needs needs = implementation.needs(shape);
  data::require_memory(
      static_cast<double>(answer_bytes(shape, options) + needs.least_host_bytes.value_or(needs.host_bytes)), job);
  const std::jthread progress = show_progress(job);
  return options.implementation == "tuned-cuda" ? fit(points, options) : fit_by(implementation, points, options);
}

FitOptions for_labelling(FitOptions options) {
  options.max_iter = 0;
  options.restarts = 1;
  options.passes = 0;
  return options;
}

Fit cluster_scaled(const Points& points, const FitOptions& asked, const std::vector<double>& start,
                   const data::Scaling& scaling) {
  if (asked.integer_centroids)
    throw InputError("standardised centres cannot be whole numbers; leave out --integer-centroids");
  const auto scaled = [&](std::span<const double> centres) {
    return centres.empty() ? std::vector<double>() : data::doubles_of(scaling.applied_to(points_of(centres, points.d)));
  };
  const data::Table table = scaling.applied_to(points);
  Fit fit = cluster(table, asked, scaled(start));
  if (asked.max_iter == 0 && !start.empty()) {
    std::ranges::copy(start, fit.centres.begin());
    return fit;
  }
  scaling.undo(fit.centres);
  if (asked.bounds_sizes()) return fit;
  // The way to the file's units and back rounds, so the points are labelled as the saved centres will label them.
  Fit again = cluster(table, for_labelling(asked), scaled(fit.centres));
  std::memcpy(fit.labels.data, again.labels.data, fit.labels.bytes());
  fit.counts = std::move(again.counts);
  fit.inertia = again.inertia;
  fit.squared_distances = std::move(again.squared_distances);
  return fit;
}

}  // namespace kmbench::bench
