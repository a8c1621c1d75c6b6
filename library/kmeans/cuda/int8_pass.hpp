// One round of `int8`, as its kernels see it. int8.cpp has the order in which they run, and skipping.hpp the idea.
#pragma once

#include <array>
#include "kmbench/kmeans.hpp"
#include "library/distance/cuda/int8_scorer.hpp"
#include "library/kmeans/cuda/cluster_sums.hpp"
#include "library/kmeans/job.hpp"
#include "library/kmeans/skipping.hpp"

namespace kmbench::engine::gpu {

/// A round's plan, and the lengths of its lists. With all at zero, its kernels do nothing.
struct Tally {
  unsigned unscored;  ///< points to score against all the centres
  unsigned doubtful;  ///< with several candidates
  unsigned crowded;   ///< with more than their shortlists hold
  unsigned changed;
  unsigned long long work;  ///< rechecked distances, or their worth

  bool keeps_bounds;
  float slow;                           ///< the greatest move of a centre that is not fast
  unsigned fast;                        ///< how many are
  std::array<unsigned, 2> fast_points;  ///< to score against them, if they fill few tiles and if they fill more
};

/// Every pointer is to device memory.
struct Int8Pass : Step {
  FramedRows frame{};
  PackedPoints points{};
  PackedCentres packed{};
  int8::Keys keys;
  unsigned k = 0;
  const double* centres = nullptr;
  Progress* progress = nullptr;
  float* moves = nullptr;
  unsigned* fast = nullptr;  ///< the fast centres

  Labels labels;
  int8::Key* shortlists = nullptr;
  int8::Limits* limits = nullptr;
  int8::GapSample sample;
  float* gaps = nullptr;

  Tally* tally = nullptr;
  std::size_t scoring = 0;       ///< for `int8::most_work`
  unsigned* unscored = nullptr;  ///< this list's room later serves the crowded points
  unsigned* doubtful = nullptr;
  Relabelled* changed = nullptr;
};

/// Reads the driver's squared moves, and starts the tally of a round that is not the first.
void queue_plan(Gpu& gpu, const Int8Pass& pass, const double* squared_moves, const int8::Costs& costs);

/// Each settles the points that have one candidate, and lists the others. This is for points that were just scored:
void queue_adopt(Gpu& gpu, const Int8Pass& pass, const RowList& list, const unsigned* verdicts);

/// and this for all points, after the centres have moved. The keys of `fast` are places among the fast centres.
void queue_drift(Gpu& gpu, const Int8Pass& pass, const Shortlists& fast);

/// Rechecks the doubtful points, and lists those that prove crowded.
void queue_recheck(Gpu& gpu, const Int8Pass& pass);
void queue_recheck_crowded(Gpu& gpu, const Int8Pass& pass, const RowList& list, const unsigned* words);

}  // namespace kmbench::engine::gpu
