// The k-means contract. Every implementation follows these rules, in its own precision:
//
// 1. A round assigns each point to its nearest centre, then moves each centre to the mean of its points.
// 2. Squared distance is the float64 sum, in column order, of squared differences, with no fused multiply-add and no
//    flushing of subnormals. A tie goes to the lowest index.
// 3. A mean is the exact sum, rounded once to float64, divided by the count. An empty cluster keeps its centre. With
//    `integer_centroids` the mean is truncated.
// 4. It stops after a round that moves no centre, or at the limit. `iterations` counts that last round.
// 5. The returned labels belong to the returned centres, so stopping at the limit costs one more assignment.
//
// An implementation gets these options only if it names them in `supports`:
//
// 6. With `weights`, a mean is the exact sum of weight x value, rounded once, over the exact sum of the weights,
//    rounded once. Both keep 53 bits however small they are. A cluster of no weight is empty.
// 7. With `Metric::cosine`, the rows, the start and each mean are scaled to unit length: divided, in float64, by the
//    root of their squared distance from the origin. Rows are then rounded to float32, unless they are float64. A mean
//    of zeros keeps its centre. A vector whose squared length is below `least_squared_length` is first multiplied by
//    `short_vector_scale`.
// 8. With `EmptyClusters::relocate`, the clusters that an assignment leaves empty take, in order, the points that are
//    farthest from their own centres. A tie goes to the lowest row. Each point leaves its old cluster, with all its
//    weight, before the means are taken. A row of no weight is never taken, nor is a point that lies on its centre:
//    its squared distance is 0, or no value differs from the centre's by more than `mean_rounding` x the magnitude of
//    the centre's. It also stops after a round that has an empty cluster and no point to take.
// 9. With a `tol` above 0, it also stops after a round in which the centres' squared moves, added in order, come to at
//    most tol x the columns' mean variance. That is S / W / d, where W is the exact sum of the weights and S that of
//    each row's weight x its squared distance from the mean of all rows. The products and the two sums round once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kmbench/points.hpp"

namespace kmbench {

/// Bytes per label: the narrowest of uint8, uint16 and uint32 that holds every label below k.
constexpr std::size_t label_width(std::size_t k) {
  if (k <= 0x100) return 1;
  return k <= 0x10000 ? 2 : 4;
}

/// A borrowed array of n labels.
struct Labels {
  void* data = nullptr;
  std::size_t width = 1;
  std::size_t n = 0;

  [[nodiscard]] std::size_t bytes() const { return n * width; }

  /// Calls `f` with a pointer of the right label type.
  template <class F>
  decltype(auto) visit(const F& f) const {
    switch (width) {
      case 1: return f(static_cast<std::uint8_t*>(data));
      case 2: return f(static_cast<std::uint16_t*>(data));
      default: return f(static_cast<std::uint32_t*>(data));
    }
  }

  [[nodiscard]] std::size_t at(std::size_t i) const {
    return visit([&](const auto* labels) { return static_cast<std::size_t>(labels[i]); });
  }
  void set(std::size_t i, std::size_t label) const {
    visit([&](auto* labels) { labels[i] = static_cast<Pointee<decltype(labels)>>(label); });
  }
};

/// The last two are for searches alone; see kmbench/nearest.hpp.
enum class Metric : std::uint8_t { euclidean, cosine, inner_product, sqeuclidean };
enum class EmptyClusters : std::uint8_t { keep, relocate };

/// These keep products and squares from underflowing, and change no other answer.
inline constexpr double weight_scale = 0x1p300;
inline constexpr double least_squared_length = 0x1p-900;
inline constexpr double short_vector_scale = 0x1p600;

/// A bound on how far rounding moves the centre of equal rows from them, as a share of each value. Rows of unit length
/// may have been rounded to float32.
constexpr double mean_rounding(Metric metric) { return metric == Metric::cosine ? 0x1p-22 : 0x1p-50; }

/// One run of the contract, as the harness hands it to an implementation.
struct KMeansJob {
  Points points;
  std::span<const double> start;   ///< k rows of d columns
  int max_iter = 300;              ///< 0 returns the start and its labels
  bool integer_centroids = false;  ///< for non-negative whole numbers only
  int threads = 1;
  std::string_view strategy{};        ///< forces one of the implementation's strategies; no answer depends on it
  std::span<const double> weights{};  ///< one for each point, or none; each from 0 to 1e100, and not all 0
  Metric metric = Metric::euclidean;
  EmptyClusters empty = EmptyClusters::keep;
  double tol = 0;

  [[nodiscard]] std::size_t k() const { return start.size() / points.d; }
};

/// Where an implementation writes. The caller owns the memory.
struct KMeansAnswer {
  std::span<double> centres;
  Labels labels;
  int iterations = 0;
  bool converged = false;
};

/// A KMeansAnswer with memory of its own.
class KMeansResult : public KMeansAnswer {
 public:
  KMeansResult(std::size_t n, std::size_t d, std::size_t k) : centre_memory_(k * d), label_memory_(n * label_width(k)) {
    centres = centre_memory_;
    labels = {label_memory_.data(), label_width(k), n};
  }
  explicit KMeansResult(const KMeansJob& job) : KMeansResult(job.points.n, job.points.d, job.k()) {}
  // A move keeps the vectors' memory, and so the views; a copy would not.
  KMeansResult(KMeansResult&&) = default;
  KMeansResult& operator=(KMeansResult&&) = default;
  KMeansResult(const KMeansResult&) = delete;
  KMeansResult& operator=(const KMeansResult&) = delete;
  ~KMeansResult() = default;

 private:
  std::vector<double> centre_memory_;
  std::vector<std::byte> label_memory_;
};

/// The sum of squared distances from each point to the centre that its label names, times its weight if there are any.
KMBENCH_API double inertia(const Points& points, std::span<const double> weights, std::span<const double> centres,
                           const Labels& labels, int threads = 1);

/// How many points carry each label.
KMBENCH_API std::vector<std::size_t> cluster_sizes(const Labels& labels, std::size_t k);

}  // namespace kmbench
