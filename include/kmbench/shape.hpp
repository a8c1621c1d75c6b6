// The size of a job, and what it takes to do it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "kmbench/kmeans.hpp"
#include "kmbench/nearest.hpp"

namespace kmbench {

/// What can be known of a job before its data exists.
struct Shape {
  std::size_t n = 0;
  std::size_t d = 0;
  std::size_t k = 0;  ///< of a search: the neighbours of each query, where 0 is one
  Element type = Element::float64;
  bool integer_centroids = false;
  int threads = 1;
  std::string_view strategy{};
  bool weighted = false;
  Metric metric = Metric::euclidean;
  EmptyClusters empty = EmptyClusters::keep;
  std::size_t queries = 0;              ///< of a search; 0 if the points are the queries
  std::optional<Element> query_type{};  ///< if it is not the points'
  bool masked = false;                  ///< of a search

  [[nodiscard]] std::size_t neighbours_each() const { return k > 0 ? k : 1; }
  [[nodiscard]] std::size_t asked() const { return queries > 0 ? queries : n; }
  [[nodiscard]] std::size_t point_bytes() const { return n * d * size_of(type); }
  [[nodiscard]] std::size_t label_bytes() const { return n * label_width(k); }
  [[nodiscard]] std::size_t neighbour_bytes() const {
    return asked() * neighbours_each() * (sizeof(std::uint32_t) + sizeof(double));
  }
  [[nodiscard]] std::size_t centre_bytes() const { return k * d * sizeof(double); }
};

inline Shape shape_of(const KMeansJob& job) {
  return {job.points.n, job.points.d,         job.k(),    job.points.type, job.integer_centroids, job.threads,
          job.strategy, !job.weights.empty(), job.metric, job.empty};
}

inline Shape shape_of(const NearestJob& job) {
  Shape shape{job.points.n, job.points.d, job.k > 1 ? job.k : 0, job.points.type, false, job.threads, job.strategy};
  shape.metric = job.metric;
  shape.queries = job.queries.n;
  shape.masked = !job.mask.empty();
  if (job.has_queries()) shape.query_type = job.queries.type;
  return shape;
}

/// An implementation's limits, applied to one shape.
struct Needs {
  std::string declined{};        ///< why it cannot take the job; empty when it can
  std::size_t host_bytes = 0;    ///< beyond the caller's input and output
  std::size_t device_bytes = 0;  ///< all that it allocates there
  double work = 0;               ///< of a search: in proportion to its time, where that is not n d
  /// What it cannot do without, where `host_bytes` is a worst case that few data come near.
  std::optional<std::size_t> least_host_bytes{};
};

}  // namespace kmbench
