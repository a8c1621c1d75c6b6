// The contract's distances, means and unit lengths in the plainest code, for `reference` and the judges.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "impls/reference/exact_total.hpp"
#include "kmbench/kmeans.hpp"
#include "kmbench/solver.hpp"

namespace kmbench::reference {

template <class T>
double squared_distance(const T* point, const double* centre, std::size_t d) {
  double distance = 0;
  for (std::size_t c = 0; c < d; ++c) {
    const double difference = point[c] - centre[c];
    distance += difference * difference;
  }
  return distance;
}

inline double weight_of(const KMeansJob& job, std::size_t i) { return job.weights.empty() ? 1 : job.weights[i]; }

/// Returns false for a vector of zeros.
inline bool make_unit(std::span<double> vector) {
  const auto squares = [&] {
    double sum = 0;
    for (const double value : vector) sum += value * value;
    return sum;
  };
  if (squares() < least_squared_length) {
    for (double& value : vector) value *= short_vector_scale;
  }
  const double length = std::sqrt(squares());
  if (length == 0) return false;
  for (double& value : vector) value /= length;
  return true;
}

/// Some of a job's points, added up.
class ClusterTotal {
 public:
  explicit ClusterTotal(const KMeansJob& job) : job_(&job), sums_(job.points.d) {}

  /// `x` is the job's points.
  template <class T>
  void add(const T* x, std::size_t i) {
    const std::size_t d = sums_.size();
    if (job_->weights.empty()) {
      weight_.add(1);
      for (std::size_t c = 0; c < d; ++c) sums_[c].add(x[i * d + c]);
      return;
    }
    const double weight = job_->weights[i] * weight_scale;
    weight_.add(weight);
    for (std::size_t c = 0; c < d; ++c) sums_[c].add_product(weight, x[i * d + c]);
  }

  void add(const ClusterTotal& other) {
    weight_.add(other.weight_);
    for (std::size_t c = 0; c < sums_.size(); ++c) sums_[c].add(other.sums_[c]);
  }

  /// To where the contract has it after a round.
  void move(std::span<double> centre) const {
    const double weight = weight_.rounded();
    if (weight == 0) return;
    std::vector<double> mean;
    mean.reserve(sums_.size());
    for (const ProductTotal& sum : sums_)
      mean.push_back(job_->integer_centroids ? std::trunc(sum.divided_by(weight)) : sum.divided_by(weight));
    if (job_->metric == Metric::euclidean || make_unit(mean)) std::ranges::copy(mean, centre.begin());
  }

 private:
  const KMeansJob* job_;
  std::vector<ProductTotal> sums_;
  ExactTotal<double> weight_;
};

/// A copy of some rows at unit length.
class UnitRows {
 public:
  /// The result lasts as long as this does.
  Points scale(const Points& points) {
    if (points.type == Element::float64) return {fill(points, doubles_), Element::float64, points.n, points.d};
    return {fill(points, floats_), Element::float32, points.n, points.d};
  }

 private:
  template <class Real>
  static const Real* fill(const Points& points, std::vector<Real>& all) {
    all.resize(points.n * points.d);
    std::vector<double> row(points.d);
    points.visit([&](const auto* x) {
      for (std::size_t at = 0; at < all.size(); at += points.d) {
        std::copy_n(x + at, points.d, row.begin());
        make_unit(row);
        std::ranges::transform(row, &all[at], [](double value) { return static_cast<Real>(value); });
      }
    });
    return all.data();
  }

  std::vector<double> doubles_;
  std::vector<float> floats_;
};

/// A job as its rounds take it: for the cosine metric, with copies of its points and its start at unit length.
class ScaledJob : Immovable {
 public:
  explicit ScaledJob(const KMeansJob& given) : job_(given) {
    if (given.metric != Metric::cosine) return;
    const Points start = start_.scale({given.start.data(), Element::float64, given.k(), given.points.d});
    job_.start = {static_cast<const double*>(start.data), given.start.size()};
    job_.points = points_.scale(given.points);
  }

  [[nodiscard]] const KMeansJob& job() const { return job_; }

 private:
  KMeansJob job_;
  UnitRows start_;
  UnitRows points_;
};

}  // namespace kmbench::reference
