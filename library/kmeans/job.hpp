// What the driver and a strategy's assigner know of each other.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <atomic>
#include "kmbench/shape.hpp"
#include "library/distance/filter.hpp"
#include "library/kmeans/row_kernels.hpp"

namespace kmbench::engine {

/// The points of a k-means job, or this rank's shard of them. The arrays are in the backend's memory. For the cosine
/// metric, the points and the centres have unit length.
struct Job {
  ContextState* context = nullptr;
  RowKernels* kernels = nullptr;
  Points points;
  std::size_t k = 0;
  std::span<const ColumnRange> columns;  ///< of all ranks' points
  RoundState state;
  Labels labels{};
  std::string_view strategy{};  ///< that is forced
  Rules rules{};
  const double* weights = nullptr;    ///< null for none
  const SumLayout* layout = nullptr;  ///< null in a job of no rounds
  int threads = 1;                    ///< as many as the job is worth

  bool is_shard = false;  ///< other ranks have points too

  /// Prepared centres meet points that they have not seen. Their `columns` then hold only the points within this
  /// distance of any place among the centres, and an assigner that meets another must hand over. Otherwise it is 0.
  double radius = 0;

  /// The host's copy of the centres, if it has one that is up to date.
  mutable std::span<const double> known_centres{};

  [[nodiscard]] bool is_forced() const { return !strategy.empty(); }
  /// For an assigner on the CPU that cannot go on. Any of its threads may call it.
  void hand_over() const { std::atomic_ref(state.progress->next).store(Next::hand_over, std::memory_order_relaxed); }
  [[nodiscard]] Shape shape() const {
    return {points.n,
            points.d,
            k,
            points.type,
            rules.integer_centroids,
            threads,
            strategy,
            weights != nullptr,
            rules.cosine ? Metric::cosine : Metric::euclidean};
  }

  /// Rows that lie where most of the points do.
  [[nodiscard]] Points sample() const {
    return radius == 0 ? points : Points{state.centres, Element::float64, k, points.d};
  }

  /// From a GPU it downloads them.
  [[nodiscard]] std::span<const double> host_centres() const {
    if (kernels->memory() == Memory::host) return {state.centres, k * points.d};
    if (known_centres.empty()) {
      downloaded.resize(k * points.d);
      kernels->download(downloaded.data(), state.centres, k * points.d * sizeof(double));
      known_centres = downloaded;
    }
    return known_centres;
  }
  mutable std::vector<double> downloaded{};

  /// The float32 filter's frame; if `reduced`, without the columns that are too narrow to matter.
  [[nodiscard]] FilterFrame frame(bool reduced, std::optional<double> clamping_scale = {}) const {
    FilterFrame made(points, host_centres(), columns, clamping_scale);
    if (reduced && radius == 0) made.drop_narrow_columns(host_centres(), columns, rules.integer_centroids);
    return made;
  }
};

/// One assignment.
struct Step {
  bool first = true;    ///< the job's points are new, or are in no cluster yet
  bool summing = true;  ///< false for the assignment after the last round
  int closes = 0;       ///< how many rounds an assigner that fuses them may end by itself, before this assignment

  /// A kernel must ask, since it may have been queued for a round that is not to be.
  [[nodiscard]] KMBENCH_HOST_DEVICE bool is_due(const Progress* progress) const {
    return progress->next == Next::round ? summing || first : progress->next == Next::last_labels && !summing;
  }
};

/// A way to find the nearest centres. It may keep bounds from round to round, and reads how far each centre moved.
class Assigner : Immovable {
 public:
  virtual ~Assigner() = default;

  /// Brings the labels up to date, and if the step is summing, the sums. Or it sets the progress to `Next::hand_over`.
  /// On a GPU it only queues that work.
  virtual void assign(const Step& step) = 0;

  /// For an assigner that keeps the labels in a form of its own: writes them to the job's.
  virtual void write_labels() {}

  /// Gives back the memory that it holds for the points. The next step must be a first one.
  virtual void forget_points() {}

  struct Traits {
    int rounds_at_once = 1;    ///< that are worth queuing before the host waits
    double round_seconds = 0;  ///< roughly, on a slow card
    bool fuses = false;        ///< it can end rounds itself, by the job's rules, if it has no weights or cosine
    bool marks_touched = false;
  };
  [[nodiscard]] virtual Traits traits() const { return {}; }
};

/// Whether the 1-D strategies can take a job. They count points, and their centres are plain means.
inline bool is_plain_line(const Shape& shape) {
  return shape.d == 1 && !shape.weighted && shape.metric == Metric::euclidean;
}

}  // namespace kmbench::engine
