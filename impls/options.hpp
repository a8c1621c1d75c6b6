// The options of k-means, and the one table through which they reach jobs, experiment files and workers.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "kmbench/shape.hpp"

namespace kmbench {

/// All that a job says besides its points, its weights, its start and its threads.
struct KMeansOptions {
  int max_iter = 300;
  bool integer_centroids = false;
  std::string strategy{};
  Metric metric = Metric::euclidean;
  EmptyClusters empty = EmptyClusters::keep;
  double tol = 0;
};

struct OptionEntry {
  const char* name;
  /// Every implementation takes it. Any other is declined, unless the implementation says that it supports it.
  bool universal;
};

/// Calls f(entry, member...) for each option, with its member in each holder: a KMeansOptions, a KMeansJob or a
/// FitOptions. A holder that lacks one fails to compile.
template <class F, class... Holders>
void for_each_option(const F& f, Holders&... holders) {
  f(OptionEntry{"max_iter", true}, holders.max_iter...);
  f(OptionEntry{"integer_centroids", true}, holders.integer_centroids...);
  f(OptionEntry{"strategy", false}, holders.strategy...);
  f(OptionEntry{"metric", false}, holders.metric...);
  f(OptionEntry{"empty", false}, holders.empty...);
  f(OptionEntry{"tol", false}, holders.tol...);
}

/// A job borrows the text of its options.
template <class To, class From>
To with_options(To to, const From& from) {
  for_each_option([](const OptionEntry& /*entry*/, auto& target, const auto& value) { target = value; }, to, from);
  return to;
}

template <class From>
KMeansJob job_of(const Points& points, std::span<const double> start, const From& options, int threads,
                 std::span<const double> weights = {}) {
  KMeansJob job{points, start};
  job.weights = weights;
  job.threads = threads;
  return with_options(job, options);
}

/// A shape holds those options that decide what a job needs.
template <class From>
Shape shape_with(Shape shape, const From& options) {
  shape.integer_centroids = options.integer_centroids;
  shape.strategy = options.strategy;
  shape.metric = options.metric;
  shape.empty = options.empty;
  return shape;
}

/// Why one who supports only the options named must decline; empty if it need not.
template <class From, class Names>
std::string unsupported_option(const From& options, bool weighted, const Names& supported) {
  const KMeansOptions defaults;
  std::string reason;
  const auto check = [&](const OptionEntry& entry, const auto& value, const auto& usual) {
    if (entry.universal || value == usual || std::ranges::count(supported, entry.name) > 0) return;
    reason = std::string("it does not support the option ") + entry.name;
  };
  for_each_option(check, options, defaults);
  check({"weights", false}, weighted, false);
  return reason;
}

}  // namespace kmbench
