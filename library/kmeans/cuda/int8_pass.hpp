// One round of `int8`, as its kernels see it. int8.cpp has the order in which they run, and skipping.hpp the idea.
#pragma once

#include "kmbench/kmeans.hpp"
#include "library/distance/cuda/int8_scorer.hpp"
#include "library/kmeans/skipping.hpp"

namespace kmbench::engine::gpu {

/// The lengths of a round's lists.
struct Tally {
  unsigned unscored;  ///< points to score against all the centres
  unsigned doubtful;  ///< with several candidates
  unsigned crowded;   ///< with more than their shortlists hold
  unsigned changed;
  unsigned long long work;  ///< rechecked distances, or their worth
};

struct Relabelled {
  unsigned row;
  unsigned from;  ///< meaningless in the first round
};

/// Every pointer is to device memory.
struct Int8Pass {
  FramedRows frame;
  PackedPoints points;
  PackedCentres packed;
  int8::Bound bound;
  int8::Keys keys;
  unsigned k;
  double* centres;
  float* moves;

  Labels labels;
  int8::Key* shortlists;
  int8::Limits* limits;
  int8::GapSample sample;
  float* gaps;

  Tally* tally;
  unsigned long long most_work;  ///< in one round; beyond it the crowded points are left
  unsigned* unscored;            ///< this list's room later serves the crowded points
  unsigned* doubtful;
  Relabelled* changed;
  unsigned most_crowded;  ///< that the queued kernels take
  bool first;             ///< the labels hold nothing yet
};

/// What the fast centres' product returned. Its keys are places in `centres`.
struct FastScores {
  Shortlists lists;
  const unsigned* centres;  ///< null if none is fast
};

/// Each settles the points that have one candidate, and lists the others. This is for points that were just scored:
void queue_adopt(Gpu& gpu, const Int8Pass& pass, const RowList& list, const unsigned* verdicts);
/// and this for all points, after the centres have moved.
void queue_drift(Gpu& gpu, const Int8Pass& pass, float slow, const FastScores& fast);

/// Rechecks the doubtful points, and lists those that prove crowded.
void queue_recheck(Gpu& gpu, const Int8Pass& pass);
void queue_recheck_crowded(Gpu& gpu, const Int8Pass& pass, const RowList& list, const unsigned* words);

/// The clusters' exact sums, as SumLayout describes them.
struct ClusterSums {
  LimbFormat format;
  unsigned stride;
  const double* anchors;
  const int* bases;
  unsigned long long* own;     ///< [cluster][stride]
  unsigned long long* totals;  ///< of all the ranks
  std::uint8_t* touched;       ///< for each cluster, whether its totals may have changed
  bool integer_centroids;
};

/// Room to sort the changes by cluster.
struct Buckets {
  unsigned shift;    ///< a cluster has 2^shift buckets, so that few threads count in each at once
  unsigned* counts;  ///< zero between rounds
  unsigned* cursors;
  uint2* entries;  ///< two for each point

  static unsigned shift_for(std::size_t k) { return static_cast<unsigned>(std::bit_width(4096 / k)); }
};

/// Takes the changed points from their old clusters, and adds them to their new ones. It does nothing while some
/// crowded points are left, or once the work has passed its limit.
void queue_sums(Gpu& gpu, const Int8Pass& pass, const ClusterSums& sums, const Buckets& buckets);
/// Moves the touched centres to their means, and fills `moves`. A centre that is too far for the bound
/// has an infinite move.
void queue_means(Gpu& gpu, const Int8Pass& pass, const ClusterSums& sums);

}  // namespace kmbench::engine::gpu
