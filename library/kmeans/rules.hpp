// The rules of kmbench/kmeans.hpp that end a round: where a centre moves, and whether another round follows. The host,
// the GPU's update and the kernels that fuse rounds all call these, so a new option or stopping rule is made here.
#pragma once

#include "kmbench/fit.hpp"
#include "library/core/exact_sum.hpp"
#include "library/core/unit_length.hpp"

namespace kmbench::engine {

/// What a fit needs next. On a GPU the kernels decide, and steps that were queued for anything else do nothing.
enum class Next : std::uint8_t {
  round,
  last_labels,  ///< the centres are final, and moved after the last assignment
  nothing,
  relocation,  ///< the sums are up to date, and a cluster is empty
  hand_over,   ///< the strategy cannot go on; the centres are sound, and the labels and sums are not
};

struct Progress {
  int rounds = 0;
  Next next = Next::round;
  bool converged = false;
};

/// The squared move of a centre that stayed. Its sign tells it from a move whose square underflows.
inline constexpr double stayed = -0.0;
KMBENCH_HOST_DEVICE inline bool has_moved(double squared_move) { return bits_of(squared_move) >= 0; }

/// The columns' mean variance, from the rows' weighted squared distances from their mean, and the mass of their sums.
KMBENCH_HOST_DEVICE inline double variance_of(double spread, double mass, bool weighted, std::size_t d) {
  return spread / (weighted ? mass / weight_scale : mass) / static_cast<double>(d);
}

/// What a round did.
struct RoundStats {
  const double* moves = nullptr;  ///< squared
  std::size_t k = 0;
  bool moved = false;
  double rough_movement = 0;  ///< the moves, added in any order; 0 if nobody has added them
  bool none_to_take = false;  ///< a cluster is empty, and no point may be relocated
};

/// One thread that does all of a centre's columns. On a GPU a block can share them out.
struct Alone {
  /// Calls term(column) once for each column, and returns the total.
  template <class Term>
  [[nodiscard]] KMBENCH_HOST_DEVICE double sum(std::size_t d, bool /*in_order*/, const Term& term) const {
    double total = 0;
    for (std::size_t c = 0; c < d; ++c) total += term(c);
    return total;
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE static bool any(bool own) { return own; }
};

struct Rules {
  int max_iter = 0;
  bool integer_centroids = false;
  bool cosine = false;
  bool relocates = false;
  double least_movement = -1;  ///< a round that moves the centres no more is the last

  /// `mean_variance()` takes two passes over the points, so it is called only if it is needed.
  template <class Variance>
  static Rules of(const FitOptions& options, const Variance& mean_variance) {
    return {options.max_iter, options.integer_centroids, options.metric == Metric::cosine,
            options.empty == EmptyClusters::relocate,
            options.tol > 0 && options.max_iter > 0 ? options.tol * mean_variance() : -1};
  }

  [[nodiscard]] KMBENCH_HOST_DEVICE double coordinate(double mean) const {
    return integer_centroids ? trunc(mean) : mean;
  }

  /// Moves a centre to the mean of its cluster's sums, and returns its squared move. `Plain` code leaves out weights
  /// and the cosine metric.
  template <bool Plain, class Team>
  KMBENCH_HOST_DEVICE double move(const SumShape& shape, const int* bases, const std::int64_t* sums, double* centre,
                                  const Team& team) const {
    const double mass = Plain ? static_cast<double>(sums[shape.mass_at()]) : shape.mass(sums);
    if (mass == 0) return stayed;
    const auto mean = [&](std::size_t c) {
      return Plain ? round_limbs(sums + c, shape.d, shape.format, bases[c]) / mass
                   : shape.mean(sums + c, bases[c], mass);
    };
    const bool scales = !Plain && cosine;
    Length length{1, 1};
    if (scales) {
      length = length_of([&](double scale) {
        return team.sum(shape.d, true, [&](std::size_t c) {
          const double value = mean(c) * scale;
          return value * value;
        });
      });
      if (length.root == 0) return stayed;
    }
    bool moved = false;
    const double squares = team.sum(shape.d, least_movement >= 0, [&](std::size_t c) {
      const double exact = mean(c);
      const double value = scales ? length.divide(exact) : coordinate(exact);
      const double step = value - centre[c];
      moved |= value != centre[c];
      centre[c] = value;
      return step * step;
    });
    return team.any(moved) ? squares : stayed;
  }

  /// Counts a round, and says what follows it.
  KMBENCH_HOST_DEVICE void close(Progress& progress, const RoundStats& round) const {
    ++progress.rounds;
    progress.converged = !round.moved || round.none_to_take || is_within_tolerance(round);
    progress.next = round.moved ? resumed(progress) : Next::nothing;
  }

  /// What comes next if the labels are not up to date.
  [[nodiscard]] KMBENCH_HOST_DEVICE Next resumed(const Progress& progress) const {
    return progress.converged || progress.rounds >= max_iter ? Next::last_labels : Next::round;
  }

  /// Whether an empty cluster may take a point that lies at that squared distance from its own centre.
  template <class T>
  [[nodiscard]] KMBENCH_HOST_DEVICE bool may_take(const T* point, const double* centre, std::size_t d, double weight,
                                                  double distance) const {
    const double rounding = mean_rounding(cosine ? Metric::cosine : Metric::euclidean);
    for (std::size_t c = 0; c < d && weight != 0 && distance != 0; ++c) {
      if (fabs(static_cast<double>(point[c]) - centre[c]) > rounding * fabs(centre[c])) return true;
    }
    return false;
  }

 private:
  /// The order of the additions changes their sum by under 2^-20 of itself, so it matters only near the limit.
  [[nodiscard]] KMBENCH_HOST_DEVICE bool is_within_tolerance(const RoundStats& round) const {
    if (least_movement < 0 || round.rough_movement > least_movement * (1 + 0x1p-20)) return false;
    if (round.rough_movement > 0 && round.rough_movement < least_movement * (1 - 0x1p-20)) return true;
    double movement = 0;
    for (std::size_t j = 0; j < round.k && movement <= least_movement; ++j) movement += round.moves[j];
    return movement <= least_movement;
  }
};

/// What the driver keeps of a fit, in the backend's memory. A job of no rounds has only the centres and the progress.
struct RoundState {
  double* centres = nullptr;
  Progress* progress = nullptr;
  double* moves = nullptr;          ///< squared, in the last round
  std::uint64_t* sums = nullptr;    ///< [cluster][SumShape::stride], of this rank's points
  std::uint8_t* touched = nullptr;  ///< for each cluster, whether its sums have changed since its centre last moved
  unsigned* blocks_done = nullptr;  ///< for `is_last_block`
  SumShape shape;
  const int* bases = nullptr;
  const double* anchors = nullptr;
};

/// The end of one round. It does nothing unless a round is next.
struct Update {
  Rules rules;
  RoundState state;  ///< its sums are of all the ranks; with no `touched`, every centre may move
  std::size_t k = 0;
  bool stops_for_empty = false;  ///< an empty cluster leaves the round open, and asks for relocation
  bool none_to_take = false;

  [[nodiscard]] KMBENCH_HOST_DEVICE const std::int64_t* sums_of(std::size_t j) const {
    return reinterpret_cast<const std::int64_t*>(state.sums) + j * state.shape.stride();
  }

  template <class Team>
  [[nodiscard]] KMBENCH_HOST_DEVICE double move(std::size_t j, const Team& team) const {
    if (state.touched != nullptr && state.touched[j] == 0) return stayed;
    return rules.move<false>(state.shape, state.bases, sums_of(j), state.centres + j * state.shape.d, team);
  }
};

}  // namespace kmbench::engine
